/* A scan's sums between the tiles of a chain.
 *
 * With columns, a lane serves one column and reads a group of 8 by itself. Without,
 * the lanes of a warp share a group of 32. */
#pragma once

#include "gpu/kernels/slots.h"
#include "ops/scan/gpu/sums.h"

/* A Chain is one line of its tile `t`. slot_of() and words_apart() find the slots of its nodes. */
template <class Sum, class Chain>
DEVICE Sum await_column_group(const Chain &chain, const uint64_t *group, uint32_t digit, Sum own,
                              Sum *carries)
{
    Sum totals[RADIX];
    for (;; nap()) {
        uint32_t ready = 1;
        UNROLL
        for (uint32_t i = 0; i < RADIX - 1; i++)
            totals[i] = read_slot<Sum>(group + words_apart(chain, i), i < digit, ready);
        if (ready)
            break;
    }
    totals[RADIX - 1] = own;
    if (carries)
        group_carries(totals, digit, carries);
    return pairwise<RADIX>(totals);
}

template <class Sum>
DEVICE Sum await_row_group(const uint64_t *slot, uint32_t digit, Sum own, Sum *carries)
{
    Sum total = own;
    for (; thread_id() % 32 < digit; nap()) {
        uint32_t ready = 1;
        total = read_slot<Sum>(slot, true, ready);
        if (ready)
            break;
    }
    UNROLL
    for (uint32_t bit = 0; bit < SCAN_ROW_RADIX_BITS; bit++) {
        const Sum other = shuffled(total, 1U << bit);
        if (carries && thread_id() % 32 == digit)
            carries[bit] = other;
        total += other;
    }
    return total;
}

template <bool COLUMNS>
constexpr uint32_t radix_bits = COLUMNS ? (int)SCAN_RADIX_BITS : (int)SCAN_ROW_RADIX_BITS;

/* Waits for what precedes the tile in its group of one level, and stores the carries
 * from that, if asked. If the tile ends the group with `own`, gives the group's total. */
template <bool COLUMNS, class Sum, class Chain>
DEVICE Sum await_group(const gpu_scan_args &args, const Chain &chain, uint32_t level, Sum own,
                       Sum *carries)
{
    const uint32_t node = chain.t.along >> radix_bits<COLUMNS> * level;
    const uint32_t digit = node % (1U << radix_bits<COLUMNS>);
    const uint64_t *group = slot_of(args, chain, level, node - digit);
    return COLUMNS ? await_column_group(chain, group, digit, own, carries)
                   : await_row_group(group, digit, own, carries);
}

/* Publishes the tile's total, and that of each group which the tile ends. */
template <bool COLUMNS, class Sum, class Chain>
DEVICE void publish(const gpu_scan_args &args, const Chain &chain, Sum total)
{
    for (uint32_t level = 0, node = chain.t.along;; level++, node >>= radix_bits<COLUMNS>) {
        if (COLUMNS || thread_id() % 32 == 0)
            write_slot(slot_of(args, chain, level, node), total);
        if ((node + 1) % (1U << radix_bits<COLUMNS>) || level + 1 == args.levels)
            return;
        total = await_group<COLUMNS, Sum>(args, chain, level, total, nullptr);
    }
}

/* The Chain of a lane of scan.cu. A multiply in place of its shifts would cost registers. */
template <class Sum> struct lane_chain {
    const tile &t;
    uint32_t column_bits;
};

template <class Sum> DEVICE uint32_t words_apart(const lane_chain<Sum> &chain, uint32_t nodes)
{
    return nodes * sum_words<Sum> << chain.column_bits;
}

template <class Sum>
DEVICE uint64_t *slot_of(const gpu_scan_args &args, const lane_chain<Sum> &chain, uint32_t level,
                         uint32_t node)
{
    const uint64_t index =
        (uint64_t)chain.t.chain * args.level_start[args.levels] + args.level_start[level] + node;
    return args.slots + ((index << chain.column_bits) + thread_id() % 32) * sum_words<Sum>;
}

/* The last warp publishes for the tile that was fetched, while warp l gathers the
 * carries of level l for the one that is held. */
template <bool COLUMNS, class Sum>
DEVICE void link(const gpu_scan_args &args, uint32_t column_bits, const tile &fetched,
                 const tile &held, block_memory<Sum> &memory)
{
    const uint32_t warp = thread_id() / 32;
    const uint32_t column = COLUMNS ? thread_id() % 32 : 0;
    if (column >> column_bits)
        return;
    if (fetched.exists && warp == WARPS - 1)
        publish<COLUMNS>(args, lane_chain<Sum>{fetched, column_bits},
                         pairwise<RADIX>(memory.warp_totals[column]));
    if (held.exists && warp < args.levels)
        await_group<COLUMNS, Sum>(args, lane_chain<Sum>{held, column_bits}, warp, 0,
                                  &memory.carries[column][(size_t)radix_bits<COLUMNS> * warp]);
}
