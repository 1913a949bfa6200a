/* A choice's weights as integers, whose sums are exact in any order. For a set of one lane. */
#pragma once

#include "math/convert.h"
#include "ops/random/draw_plan.h"

/* Weight `at` of the row that starts `row` elements into the array. -0 comes as +0. */
ISO_MATH double weight_at(const iso_weights_plan *plan, int64_t row, int64_t at)
{
    const iso_dtype dtype = plan->dtype;
    const int size = dtype_bytes(dtype);
    const char *from = (const char *)plan->rows.y + (row + at * plan->stride) * size;
    const uint64_t bits = size == 8   ? *(const uint64_t *)from
                          : size == 4 ? *(const uint32_t *)from
                          : size == 2 ? *(const uint16_t *)from
                                      : *(const uint8_t *)from;
    if (iso_is_float(dtype))
        return double_of(dtype, bits) + 0;
    return dtype == ISO_U64 ? (double)bits : (double)(int64_t)integer_of(dtype, bits);
}

/* The greatest bits of the weights from `begin` to `end`. Those of an invalid weight exceed all
 * others. */
ISO_MATH uint64_t greatest_weight(const iso_weights_plan *plan, int64_t row, int64_t begin,
                                  int64_t end)
{
    uint64_t greatest = 0;
    NO_UNROLL
    for (int64_t at = begin; at < end; at++)
        greatest = v_max(greatest, v_bits(weight_at(plan, row, at)));
    return greatest;
}

/* Adds those weights to `sum`, and writes each running sum to any `sums`. An invalid row has zeros.
 */
ISO_MATH uint64_t add_weights(const iso_weights_plan *plan, int64_t row, int64_t begin, int64_t end,
                              uint64_t greatest, uint64_t sum, uint64_t *sums)
{
    NO_UNROLL
    for (int64_t at = begin; at < end; at++) {
        if (!plan->dtype)
            sum += plan->sums[at];
        else if (greatest - 1 < F64_EXPONENT - 1)
            sum += (uint64_t)(int64_t)(weight_at(plan, row, at) / v_float(greatest) * plan->unit);
        if (sums)
            sums[at] = sum;
    }
    return sum;
}

/* All that, for one whole row. */
ISO_MATH void sum_row(const iso_weights_plan *plan, int64_t number)
{
    const int64_t row = iso_layout_offsets(&plan->rows, 1, number).y;
    const uint64_t greatest = plan->dtype ? greatest_weight(plan, row, 0, plan->length) : 0;
    add_weights(plan, row, 0, plan->length, greatest, 0, plan->sums + number * plan->length);
}
