/* A row of the table has one output, but sample and topk have two. */
#pragma once

#include "operators.h"

/* A dense vector of int64 holds both of sample's: each token as int32, and then its
 * log-probability. Any other output is the tokens alone. */
static inline const iso_tensor *sample_output(iso_tensor *part, const iso_tensor *y,
                                              bool is_logprob)
{
    if (!y->data || y->dtype != ISO_I64 || y->ndim != 1 || y->strides[0] != 1)
        return is_logprob ? NULL : y;
    *part = *y;
    part->data = (char *)y->data + is_logprob * sizeof(int32_t);
    part->dtype = is_logprob ? ISO_F32 : ISO_I32;
    part->strides[0] = 2;
    return part;
}

/* The benchmark and the tour give all operators the same reals, which need not be shares. */
static inline double sample_top_p(double real) { return real < 0 || real > 1 ? 0.9 : real; }

#define SCALAR_VIEW(value) (&(iso_tensor){.data = &(double){value}, .dtype = ISO_F64})

/* The views are the output, the logits, and the keys, which are also the positions. */
#define SAMPLE_ARGUMENTS                                                                           \
    sample_output(&(iso_tensor){0}, a->views, false),                                              \
        sample_output(&(iso_tensor){0}, a->views, true), a->views + 1, a->views + 2, a->views + 2, \
        SCALAR_VIEW(0.3), &(iso_tensor){.data = &(unsigned){a->flags}, .dtype = ISO_U32},          \
        SCALAR_VIEW(sample_top_p(a->reals[0])), SCALAR_VIEW(1e-4)

/* The output has x's shape, and only its first k columns are written. It is the values if it has
 * x's dtype, and otherwise the indices. k is 8 more than half the flags, or the whole row. */
static inline const iso_tensor *topk_output(iso_tensor *part, const operator_arguments *a,
                                            bool is_values)
{
    const int64_t k = 8 + a->flags / 2;
    *part = a->views[0];
    if (part->ndim > 0 && part->ndim <= ISO_MAX_DIMS && part->shape[part->ndim - 1] > k)
        part->shape[part->ndim - 1] = k;
    return is_values == (part->dtype == a->views[1].dtype) ? part : NULL;
}

#define TOPK_ARGUMENTS                                                                             \
    topk_output(&(iso_tensor){0}, a, true), topk_output(&(iso_tensor){0}, a, false), a->views + 1, \
        -1, a->flags & 1
