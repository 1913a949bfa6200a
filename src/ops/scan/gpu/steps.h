/* The steps of the order that one thread takes, in each of the kernels. */
#pragma once

#include "gpu/kernels/sums.h"
#include "ops/scan/gpu/arguments.h"
#include "ops/scan/order.h"

enum { RADIX = 1 << SCAN_RADIX_BITS };

/* From the totals of a group's members: for each set bit of `digit`, the total
 * of the block that it steps over. Only totals[0 .. digit) matter. */
template <class Sum> DEVICE void group_carries(const Sum *totals, uint32_t digit, Sum *carries)
{
    const bool upper = digit & 4;
    const Sum first = either(upper, totals[4], totals[0]);
    carries[0] = digit & 2 ? either(upper, totals[6], totals[2]) : first;
    carries[1] = first + either(upper, totals[5], totals[1]);
    carries[2] = (totals[0] + totals[1]) + (totals[2] + totals[3]);
}

/* Gives the total of the thread's values. */
template <int HELD_BITS, class Sum>
DEVICE Sum scan_thread(Sum *v, bool exclusive, uint32_t axis_bits, bool starts_line)
{
    constexpr int HELD = 1 << HELD_BITS;
    UNROLL
    for (int level = 0; level < HELD_BITS; level++)
        if (level < (int)axis_bits)
            scan_level(v, HELD, level);
    const Sum total = v[HELD - 1];
    if (exclusive) {
        UNROLL
        for (int i = HELD - 1; i > 0; i--)
            v[i] = (i & -i) < 1 << axis_bits ? v[i - 1] : Sum(0);
        v[0] = starts_line ? Sum(0) : sum_identity<Sum>;
    }
    return total;
}
