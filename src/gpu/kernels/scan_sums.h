/* A scan's sums within one tile. */
#pragma once

#include "gpu/kernels/scan_tile.h"
#include "math/f32.h"
#include "math/scan.h"

enum { RADIX = 1 << SCAN_RADIX_BITS };
static_assert((int)WARPS == (int)RADIX, "a block's warps are summed like the tiles of a group");

DEVICE float sum_of_eight(const float *t)
{
    return ((t[0] + t[1]) + (t[2] + t[3])) + ((t[4] + t[5]) + (t[6] + t[7]));
}

/* From the totals of a group's members: for each set bit of `digit`, the total
 * of the block that it steps over. Only totals[0 .. digit) matter. */
DEVICE void group_carries(const float *totals, uint32_t digit, float *carries)
{
    const bool upper = digit & 4;
    const float first = upper ? totals[4] : totals[0];
    carries[0] = digit & 2 ? (upper ? totals[6] : totals[2]) : first;
    carries[1] = first + (upper ? totals[5] : totals[1]);
    carries[2] = (totals[0] + totals[1]) + (totals[2] + totals[3]);
}

/* The bits of a thread's number that count positions lie above the column's, and below this. */
DEVICE int position_bits_end(const gpu_scan_args &args, uint32_t column_bits)
{
    return (int)(column_bits + args.axis_bits) - SCAN_HELD_BITS;
}

/* Leaves each warp's totals in shared memory, straight from the fetched slots. */
template <bool COLUMNS>
DEVICE void sum_warps(const float *slots, uint32_t column_bits, block_memory &memory)
{
    float sums[SCAN_HELD / 4];
    UNROLL
    for (int i = 0; i < SCAN_HELD; i += 4) {
        const quad q = load_slots<COLUMNS>(slots, i, column_bits);
        sums[i / 4] = (q.v[0] + q.v[1]) + (q.v[2] + q.v[3]);
    }
    float total = sum_of_eight(sums);
    UNROLL
    for (uint32_t bit = 0; bit < 5; bit++)
        if (bit >= column_bits)
            total += shuffle_xor(total, 1U << bit);
    if (!(thread_id() % 32 >> column_bits))
        memory.warp_totals[thread_id() % 32][thread_id() / 32] = total;
}

/* Gives the total of the thread's 32 values. */
DEVICE float scan_thread(float *v, const gpu_scan_args &args, bool starts_line)
{
    UNROLL
    for (int level = 0; level < SCAN_HELD_BITS; level++)
        if (level < (int)args.axis_bits)
            scan_level(v, SCAN_HELD, level);
    const float total = v[SCAN_HELD - 1];
    if (args.exclusive) {
        UNROLL
        for (int i = SCAN_HELD - 1; i > 0; i--)
            v[i] = i & ((1 << args.axis_bits) - 1) ? v[i - 1] : 0.0F;
        v[0] = starts_line ? 0.0F : -0.0F;
    }
    return total;
}

DEVICE void scan_tile(float *v, const gpu_scan_args &args, uint32_t column_bits, const tile &t,
                      const block_memory &memory)
{
    const int end = position_bits_end(args, column_bits);
    const uint32_t position =
        (thread_id() >> column_bits << SCAN_HELD_BITS) & ((1U << args.axis_bits) - 1);
    float total = scan_thread(v, args, t.along == 0 && position == 0);
    UNROLL
    for (int bit = 0; bit < 5; bit++) {
        if (bit >= (int)column_bits && bit < end) {
            const float other = shuffle_xor(total, 1U << bit);
            add_to_all(v, SCAN_HELD, thread_id() >> bit & 1 ? other : -0.0F);
            total += other;
        }
    }
    if (end <= 5)
        return;
    const uint32_t warp = thread_id() / 32;
    float carries[SCAN_RADIX_BITS];
    group_carries(memory.warp_totals[thread_id() & ((1U << column_bits) - 1)], warp, carries);
    UNROLL
    for (int bit = 0; bit < SCAN_RADIX_BITS; bit++)
        if (bit + 5 < end && warp >> bit & 1)
            add_to_all(v, SCAN_HELD, carries[bit]);
}

/* Adds the carries from earlier tiles. */
DEVICE void finish(float *v, const gpu_scan_args &args, const float *carries, uint32_t along)
{
    NO_UNROLL
    for (uint32_t bits = along; bits; bits &= bits - 1)
        add_to_all(v, SCAN_HELD, carries[count_trailing_zeros(bits)]);
    /* A NaN needs a value or block total that is not finite, and later sums have them all. */
    if (args.axis_bits < SCAN_HELD_BITS || f32_not_finite(v[SCAN_HELD - 1])) {
        UNROLL
        for (int i = 0; i < SCAN_HELD; i++)
            v[i] = f32_canonical(v[i]);
    }
}
