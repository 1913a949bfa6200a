/* The plan for attention and its gradients, and which keys a query sees. GPU kernels take the plan
 * as it is.
 *
 * A slot is a row of a sequence's cache. A key's place counts from the sequence's first key. */
#pragma once

#include "runtime/dtype.h"

enum { ATTENTION_MAX_SIZE = 256, ATTENTION_MAX_LENGTH = 1 << 30 };

/* Starts, lengths and windows are cut to this size, so that sums of a few do not overflow. */
#define ATTENTION_FAR (INT64_C(1) << 60)

/* Strides count elements. They are 0 along an axis that is broadcast, missing or of extent 1. */
typedef struct iso_attention_view {
    void *data; /* NULL if the tensor is absent or empty */
    int64_t batch, head, row, column;
    iso_dtype dtype;
} iso_attention_view;

typedef struct iso_attention_plan {
    iso_attention_view y, lse; /* inputs, for the gradients */
    iso_attention_view q;
    iso_attention_view k, v; /* with pages, `batch` steps from one page to the next */
    iso_attention_view mask; /* a row is a query, and a column is a slot */
    iso_attention_view starts, lengths, pages; /* the pages of a sequence lie along `head` */
    int64_t batch, heads, key_heads;           /* at least 1 */
    int64_t page_count;                        /* in k and v */
    int64_t window;                            /* ATTENTION_FAR if there is none */
    double scale;                              /* finite in the work's dtype; of either sign */
    int32_t queries;                           /* may be 0 only for the gradients */
    int32_t slots;                             /* may be 0 */
    int32_t size, value_size;
    int32_t page_size; /* 0 without pages */
    bool causal, tensor_core;
} iso_attention_plan;

/* At least one output is present. dy is absent only if there are no queries. */
typedef struct iso_attention_backward_plan {
    iso_attention_plan forward; /* without pages */
    iso_attention_view dy, dlse;
    iso_attention_view dq, dk, dv, dmask;
} iso_attention_backward_plan;

/* In elements, from the view's data. */
ISO_INLINE int64_t attention_offset(const iso_attention_view *view, int64_t batch, int64_t head,
                                    int64_t row)
{
    return batch * view->batch + head * view->head + row * view->row;
}

ISO_INLINE int64_t attention_clamp(int64_t x, int64_t low, int64_t high)
{
    return x < low ? low : x > high ? high : x;
}

ISO_INLINE int64_t attention_integer(const iso_attention_view *view, int64_t batch, int64_t index)
{
    const int64_t offset = attention_offset(view, batch, index, 0);
    return view->dtype == ISO_I64 ? ((const int64_t *)view->data)[offset]
                                  : ((const int32_t *)view->data)[offset];
}

/* Whether the mask, which is present, shows the key at an offset. */
ISO_INLINE bool attention_mask_shows(const iso_attention_view *mask, int64_t offset)
{
    /* The bits of -inf follow those of the lowest finite value. */
    if (mask->dtype == ISO_BOOL)
        return ((const uint8_t *)mask->data)[offset] != 0;
    if (mask->dtype == ISO_F32)
        return ((const uint32_t *)mask->data)[offset] - 0xff7fffffU > 1;
    if (mask->dtype == ISO_F64)
        return ((const uint64_t *)mask->data)[offset] - UINT64_C(0xffefffffffffffff) > 1;
    return ((const uint16_t *)mask->data)[offset] - (mask->dtype == ISO_F16 ? 0xfbffU : 0xff7fU) >
           1;
}

/* Whether places count from the first slot that the mask shows to any query of any head. */
ISO_INLINE bool attention_mask_has_start(const iso_attention_plan *plan)
{
    return plan->mask.data && !plan->starts.data;
}

/* The slots from `first` up to `end`. Both are from 0 to plan->slots, and first <= end. */
typedef struct iso_attention_range {
    int32_t first, end;
} iso_attention_range;

ISO_INLINE iso_attention_range attention_within(iso_attention_range range, int64_t first,
                                                int64_t end)
{
    iso_attention_range part;
    part.first = (int32_t)attention_clamp(first, range.first, range.end);
    part.end = (int32_t)attention_clamp(end, part.first, range.end);
    return part;
}

typedef struct iso_attention_sequence {
    int64_t start; /* the slot of place 0, which need not exist */
    int64_t own;   /* the slot of the first query's own key, which need not exist */
    iso_attention_range keys;
} iso_attention_sequence;

/* `first_shown` is the slot that attention_mask_has_start speaks of, or else 0. It may be any slot
 * if the mask shows none. */
ISO_INLINE iso_attention_sequence attention_sequence(const iso_attention_plan *plan, int64_t batch,
                                                     int64_t first_shown)
{
    const int64_t given = plan->starts.data ? attention_integer(&plan->starts, batch, 0) : 0;
    const int64_t start = attention_clamp(given, -ATTENTION_FAR, ATTENTION_FAR);
    const int64_t end =
        plan->lengths.data
            ? start + attention_clamp(attention_integer(&plan->lengths, batch, 0), 0, ATTENTION_FAR)
            : plan->slots;
    const iso_attention_range all = {0, plan->slots};
    const iso_attention_sequence sequence = {start + first_shown, end - plan->queries,
                                             attention_within(all, start + first_shown, end)};
    return sequence;
}

/* The slots that a query sees, but for the mask and the pages. Neither bound ever falls from one
 * query to the next. */
ISO_INLINE iso_attention_range attention_seen(const iso_attention_plan *plan,
                                              const iso_attention_sequence *sequence, int64_t query)
{
    const int64_t own = sequence->own + query;
    const int64_t reach = plan->window < ATTENTION_FAR ? plan->window : 4 * ATTENTION_FAR;
    return attention_within(sequence->keys, own - reach + 1, own + (plan->causal ? 1 : reach));
}

/* The page of a slot that exists. It is -1 if the table names no page, which hides the slot. */
ISO_INLINE int64_t attention_page(const iso_attention_plan *plan, int64_t batch, int32_t slot)
{
    const int64_t page = attention_integer(&plan->pages, batch, slot / plan->page_size);
    return (uint64_t)page < (uint64_t)plan->page_count ? page : -1;
}
