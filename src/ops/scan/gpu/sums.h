/* A scan's sums within one tile. */
#pragma once

#include "ops/scan/gpu/move.h"
#include "ops/scan/gpu/steps.h"

static_assert((int)WARPS == (int)RADIX, "a block's warps are summed like the tiles of a group");

/* The bits of a thread's number that count positions lie above the column's, and below this. */
template <class Sum> DEVICE int position_bits_end(const gpu_scan_args &args, uint32_t column_bits)
{
    return (int)(column_bits + args.axis_bits) - held_bits<Sum>;
}

/* Leaves each warp's totals in shared memory, straight from the fetched slots. */
template <bool COLUMNS, class Sum>
DEVICE void sum_warps(const Sum *slots, uint32_t column_bits, block_memory<Sum> &memory)
{
    Sum sums[8];
    UNROLL
    for (int i = 0; i < 8; i++)
        sums[i] = pairwise<quad_count<Sum>>(
            load_slots<COLUMNS>(slots, i * quad_count<Sum>, column_bits).v);
    Sum total = pairwise<8>(sums);
    UNROLL
    for (uint32_t bit = 0; bit < 5; bit++)
        if (bit >= column_bits)
            total += shuffled(total, 1U << bit);
    if (!(thread_id() % 32 >> column_bits))
        memory.warp_totals[thread_id() % 32][thread_id() / 32] = total;
}

template <class Sum>
DEVICE void scan_tile(Sum *v, const gpu_scan_args &args, uint32_t column_bits, const tile &t,
                      const block_memory<Sum> &memory)
{
    const int end = position_bits_end<Sum>(args, column_bits);
    const uint32_t position =
        (thread_id() >> column_bits << held_bits<Sum>)&((1U << args.axis_bits) - 1);
    Sum total = scan_thread<held_bits<Sum>>(v, args.exclusive, args.axis_bits,
                                            t.along == 0 && position == 0);
    UNROLL
    for (int bit = 0; bit < 5; bit++) {
        if (bit >= (int)column_bits && bit < end) {
            const Sum other = shuffled(total, 1U << bit);
            add_to_all(v, held_count<Sum>, thread_id() >> bit & 1 ? other : sum_identity<Sum>);
            total += other;
        }
    }
    if (end <= 5)
        return;
    const uint32_t warp = thread_id() / 32;
    Sum carries[SCAN_RADIX_BITS];
    group_carries(memory.warp_totals[thread_id() & ((1U << column_bits) - 1)], warp, carries);
    UNROLL
    for (int bit = 0; bit < SCAN_RADIX_BITS; bit++)
        if (bit + 5 < end && warp >> bit & 1)
            add_to_all(v, held_count<Sum>, carries[bit]);
}

/* Adds the carries from earlier tiles. */
template <int HELD_BITS, class Sum>
DEVICE void finish(Sum *v, const gpu_scan_args &args, const Sum *carries, uint32_t along)
{
    constexpr int HELD = 1 << HELD_BITS;
    if constexpr (is_float<Sum>) {
        NO_UNROLL
        for (uint32_t bits = along; bits; bits &= bits - 1)
            add_to_all(v, HELD, carries[count_trailing_zeros(bits)]);
        /* A NaN needs a value or block total that is not finite, and later sums have them all. */
        if (args.axis_bits < HELD_BITS || v_not_finite(v[HELD - 1])) {
            UNROLL
            for (int i = 0; i < HELD; i++)
                v[i] = v_canonical(v[i]);
        }
    } else {
        Sum carry = 0;
        NO_UNROLL
        for (uint32_t bits = along; bits; bits &= bits - 1)
            carry += carries[count_trailing_zeros(bits)];
        add_to_all(v, HELD, carry);
    }
}
