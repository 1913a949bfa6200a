/* Attention, for a row of the table. The views are the output, q, k, v and one more.
 *
 * A matrix is one sequence. Its rows are tokens, and its columns are heads of up to 128 values.
 * Only the last `min` tokens are queries, if that is not 0. Views of any other rank go to the call
 * as they are. */
#pragma once

#include "operators.h"

enum {
    IN_TENSOR_CORE_ORDER = 1,
    NOT_CAUSAL = 2,
    WITH_WINDOW = 4,
    WITH_MASK = 8, /* v's first column is added to the scores */
    ONE_KEY_HEAD = 16,
    /* Forward, the last view has starts and lengths, or pages. Backward, the output is dk or dv. */
    WITH_BOUNDS = 32,
    WITH_PAGES = 64,
    FOR_K = 32,
    FOR_V = 64
};

static inline iso_tensor as_heads(const iso_tensor *x)
{
    if (!x->data || x->ndim != 2)
        return *x;
    const int64_t size = x->shape[1] < 128 ? x->shape[1] : 128;
    return (iso_tensor){
        x->data,
        x->device,
        x->dtype,
        4,
        {1, x->shape[1] / size, x->shape[0], size},
        {0, x->shape[1] > size ? size * x->strides[1] : 0, x->strides[0], x->strides[1]}};
}

static inline iso_tensor as_queries(const operator_arguments *a, iso_tensor x)
{
    if (x.data && x.ndim >= 3 && a->min > 0 && a->min < x.shape[2]) {
        x.data = (char *)x.data +
                 (x.shape[2] - a->min) * x.strides[2] * (int64_t)iso_dtype_size(x.dtype);
        x.shape[2] = a->min;
    }
    return x;
}

static inline iso_tensor as_keys(const operator_arguments *a, iso_tensor x)
{
    x.shape[1] = a->flags & ONE_KEY_HEAD && x.shape[1] > 1 ? 1 : x.shape[1];
    return x;
}

/* A view's first `count` axes from `first` on, at index 0 of the others. */
static inline iso_tensor some_axes(iso_tensor x, int first, int count)
{
    iso_tensor part = {x.data, x.device, x.dtype, count, {0}, {0}};
    for (int d = 0; d < count; d++) {
        part.shape[d] = first + d < x.ndim ? x.shape[first + d] : 1;
        part.strides[d] = x.strides[first + d];
    }
    return part;
}

typedef struct attention_views {
    iso_tensor output, y, lse, q, k, v, dy, mask, bounds, pages;
    iso_attention_options options;
    iso_attention_gradients gradients;
} attention_views;

/* Backward, k also serves as dy, and v as y. The last view is lse; a vector serves every head. */
static inline const attention_views *lay_out_attention(attention_views *to,
                                                       const operator_arguments *a, bool backward)
{
    const iso_tensor output = as_heads(a->views);
    const iso_tensor k = as_heads(a->views + 2);
    const iso_tensor v = as_heads(a->views + 3);
    const iso_tensor *last = a->views + 4;
    const unsigned flags = a->flags;
    const bool for_keys = backward && flags & (FOR_K | FOR_V);
    to->output = for_keys ? as_keys(a, output) : as_queries(a, output);
    to->q = as_queries(a, as_heads(a->views + 1));
    to->k = as_keys(a, k);
    to->v = as_keys(a, v);
    to->mask = some_axes(v, 2, 1);
    to->bounds = some_axes(*last, 0, 1);
    to->pages = some_axes(*last, 0, 2);
    to->options = (iso_attention_options){
        .size = sizeof to->options,
        .order = flags & IN_TENSOR_CORE_ORDER ? ISO_ORDER_TENSOR_CORE : ISO_ORDER_FMA,
        .causal = !(flags & NOT_CAUSAL),
        .window = flags & WITH_WINDOW ? 300 : 0,
        .mask = flags & WITH_MASK ? &to->mask : NULL,
        .starts = !backward && flags & WITH_BOUNDS ? &to->bounds : NULL,
        .lengths = !backward && flags & WITH_BOUNDS ? &to->bounds : NULL,
        .pages = !backward && flags & WITH_PAGES ? &to->pages : NULL};
    to->dy = as_queries(a, k);
    to->y = as_queries(a, v);
    const iso_tensor for_every_head = {last->data,
                                       last->device,
                                       last->dtype,
                                       3,
                                       {1, to->q.shape[1], last->shape[0]},
                                       {0, 0, last->strides[0]}};
    to->lse = as_queries(a, last->ndim == 1 ? for_every_head : *last);
    to->gradients = (iso_attention_gradients){.size = sizeof to->gradients, .dy = &to->dy};
    *(!for_keys       ? &to->gradients.dq
      : flags & FOR_K ? &to->gradients.dk
                      : &to->gradients.dv) = &to->output;
    return to;
}

#define ATTENTION(backward, part) (&lay_out_attention(&(attention_views){0}, a, backward)->part)
#define ATTENTION_INPUTS(backward)                                                                 \
    ATTENTION(backward, q), ATTENTION(backward, k), ATTENTION(backward, v), 0.7,                   \
        ATTENTION(backward, options)
#define ATTENTION_ARGUMENTS ATTENTION(false, output), NULL, ATTENTION_INPUTS(false)
#define ATTENTION_GRADIENT                                                                         \
    ATTENTION(true, gradients), ATTENTION(true, y), ATTENTION(true, lse), ATTENTION_INPUTS(true)
