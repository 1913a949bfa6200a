/* A scan's sums between the tiles of a chain.
 *
 * With columns, a lane serves one column and reads a group of 8 by itself. Without,
 * the lanes of a warp share a group of 32. */
#pragma once

#include "gpu/kernels/slots.h"
#include "ops/scan/gpu/steps.h"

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
        if (!v_any_f32(!ready))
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
    /* The lanes leave together. Otherwise they would stay apart, and each shuffle would be slow. */
    for (bool waits = thread_id() % 32 < digit;; nap()) {
        uint32_t ready = 1;
        const Sum read = read_slot<Sum>(slot, waits, ready);
        total = waits ? read : total;
        waits = !ready;
        if (!v_any_f32(waits))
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
DEVICE Sum await_group(const gpu_scan_chains &chains, const Chain &chain, uint32_t level, Sum own,
                       Sum *carries)
{
    const uint32_t node = chain.t.along >> radix_bits<COLUMNS> * level;
    const uint32_t digit = node % (1U << radix_bits<COLUMNS>);
    const uint64_t *group = slot_of(chains, chain, level, node - digit);
    return COLUMNS ? await_column_group(chain, group, digit, own, carries)
                   : await_row_group(group, digit, own, carries);
}

/* Publishes the tile's total, and that of each group which the tile ends. */
template <bool COLUMNS, class Sum, class Chain>
DEVICE void publish(const gpu_scan_chains &chains, const Chain &chain, Sum total)
{
    for (uint32_t level = 0, node = chain.t.along;; level++, node >>= radix_bits<COLUMNS>) {
        if (COLUMNS || thread_id() % 32 == 0)
            write_slot(slot_of(chains, chain, level, node), total);
        if ((node + 1) % (1U << radix_bits<COLUMNS>) || level + 1 == chains.levels)
            return;
        total = await_group<COLUMNS, Sum>(chains, chain, level, total, nullptr);
    }
}
