/* Goes down a column in the order of the index, with no sort. The includer defines what math/sum.h
 * asks for. */
#pragma once

#include "ops/index/cpu/elements.h"
#include "ops/index/cpu/work.h"

#if SUM_FLOAT
ISO_MATH sum block_sum(const sum *block)
{
    sum terms[INDEX_BLOCK];
    memcpy(terms, block, sizeof terms);
    UNROLL
    for (int gap = 1; gap < INDEX_BLOCK; gap *= 2) {
        UNROLL
        for (int i = 0; i < INDEX_BLOCK; i += 2 * gap)
            terms[i] += terms[i + gap];
    }
    return terms[0];
}

/* Each slot gathers a block of values. The sums of its full blocks wait in `pending`, one for each
 * set bit of their number. x is written last, so the indices are checked on the way. */
ISO_MATH int64_t add_column(iso_dtype dtype, const iso_index_plan *plan, char *x,
                            const char *values, void *scratch)
{
    const int64_t slots = plan->slots;
    sum(*blocks)[INDEX_BLOCK] = scratch;
    sum *pending = (sum *)(blocks + slots);
    uint32_t *counts = (uint32_t *)(pending + index_pending_levels(plan) * slots);
    memset(counts, 0, (size_t)slots * sizeof *counts);
    for (int64_t at = 0; at < plan->count; at++) {
        const int64_t slot = index_at(plan, at);
        if ((uint64_t)slot >= (uint64_t)slots)
            return at + 1;
        const uint32_t count = counts[slot]++;
        blocks[slot][count % INDEX_BLOCK] = element(dtype, values, at * plan->position_stride);
        if (__builtin_expect(count % INDEX_BLOCK < INDEX_BLOCK - 1, 1))
            continue;
        sum total = block_sum(blocks[slot]);
        sum *level = pending + slot;
        for (uint32_t carry = count / INDEX_BLOCK; carry & 1; carry >>= 1, level += slots)
            total += *level;
        *level = total;
    }
    for (int64_t slot = 0; slot < slots; slot++) {
        if (!counts[slot])
            continue;
        for (uint32_t i = counts[slot] % INDEX_BLOCK; i < INDEX_BLOCK; i++)
            blocks[slot][i] = (sum)-0.0;
        sum total = block_sum(blocks[slot]);
        for (uint32_t full = counts[slot] / INDEX_BLOCK; full; full &= full - 1)
            total += pending[__builtin_ctz(full) * slots + slot];
        add_to_element(dtype, x, slot * plan->slot_stride, total);
    }
    return 0;
}
#else
/* Integers give one sum in any order. Their indices have been checked. */
ISO_MATH int64_t add_column(iso_dtype dtype, const iso_index_plan *plan, char *x,
                            const char *values, void *scratch)
{
    (void)scratch;
    for (int64_t at = 0; at < plan->count; at++)
        add_to_element(dtype, x, index_at(plan, at) * plan->slot_stride,
                       element(dtype, values, at * plan->position_stride));
    return 0;
}
#endif

static int64_t add_unsorted(const iso_index_plan *given, void *scratch)
{
    const iso_index_plan plan = *given;
    const int64_t size = dtype_bytes(plan.dtype);
    int64_t status = 0;
    for (int64_t column = 0; !status && column < plan.columns.count; column++) {
        const iso_dim at = iso_layout_offsets(&given->columns, 2, column);
        char *x = (char *)plan.columns.y + at.y * size;
        const char *values = (const char *)plan.columns.x + at.x * size;
        status = is_narrow(plan.dtype)
                     ? add_column(plan.dtype, &plan, x, values, scratch)
                     : add_column(iso_unsigned_of(sizeof(sum)), &plan, x, values, scratch);
    }
    return status;
}
