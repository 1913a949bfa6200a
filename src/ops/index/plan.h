/* The plan for index_add. GPU kernels take it as it is.
 *
 * A slot is a place along the axis of x, and a position is one in the index. A key has a slot in
 * its high bits and a position in its low bits. So sorted keys list each slot's positions together,
 * in their order of appearance. Such a list is a segment. */
#pragma once

#include "runtime/layout.h"

typedef struct iso_index_plan {
    iso_layout columns; /* the other axes. Its y is the tensor x, and its x is `values` */
    int64_t slots, slot_stride;
    int64_t count, position_stride; /* of `values`; count is at least 1 */
    const void *index;
    int64_t index_stride;
    int64_t *status; /* or NULL */
    iso_dtype dtype; /* a real float, or unsigned */
    uint32_t position_bits;
    bool index_is_64_bits;
} iso_index_plan;

/* The first index that is out of range. */
typedef struct iso_index_fault {
    int64_t status; /* 1 + its position, or 0 if there is none */
    int64_t index;
} iso_index_fault;

ISO_INLINE int64_t index_at(const iso_index_plan *plan, int64_t position)
{
    const int64_t offset = position * plan->index_stride;
    return plan->index_is_64_bits ? ((const int64_t *)plan->index)[offset]
                                  : ((const int32_t *)plan->index)[offset];
}

/* An index that is out of range gets the slot after the last. */
ISO_INLINE uint64_t index_key(const iso_index_plan *plan, int64_t position)
{
    const uint64_t index = (uint64_t)index_at(plan, position);
    const uint64_t slot = index < (uint64_t)plan->slots ? index : (uint64_t)plan->slots;
    return slot << plan->position_bits | (uint64_t)position;
}

ISO_INLINE int64_t key_slot(const iso_index_plan *plan, uint64_t key)
{
    return (int64_t)(key >> plan->position_bits);
}

ISO_INLINE int64_t key_position(const iso_index_plan *plan, uint64_t key)
{
    return (uint32_t)key & ((1U << plan->position_bits) - 1);
}

/* The dtype that sums are kept in. */
ISO_INLINE iso_dtype index_sum_dtype(iso_dtype dtype)
{
    return iso_is_float(dtype) ? iso_working_dtype(dtype) : dtype == ISO_U64 ? ISO_U64 : ISO_U32;
}

/* Whether `values` is better read along the axis than across it. */
ISO_INLINE bool index_axis_is_inner(const iso_index_plan *plan)
{
    const int64_t along =
        plan->position_stride < 0 ? -plan->position_stride : plan->position_stride;
    const int64_t across = plan->columns.dims[0].x;
    return along && plan->count > 1 && (across > along || across < -along);
}
