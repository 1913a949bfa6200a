/* The steps of a permutation that the CPU and a GPU share, for a set of one lane.
 *
 * torch-cuda's permutation sorts the indices by random keys, and then shuffles each stretch of
 * equal keys. The keys are uniform, so their top bits deal them into buckets of a few each. An
 * entry holds a key's other bits above its index. */
#pragma once

#include "ops/random/draw_plan.h"
#include "ops/random/formulas/philox.h"

enum { ENTRY_INDEX_BITS = 28 };

/* The place that a step swaps with. `swaps` is the row's. */
ISO_MATH uint32_t swap_place(const iso_shuffle_plan *plan, const uint32_t *swaps, uint32_t step)
{
    if (plan->method == ISO_SWAP_PLACES)
        return swaps[step];
    const uint32_t left = plan->length - step;
    return left > 1 ? step + swaps[step] % left : step;
}

/* The key of an index. torch draws it as an integer of 32 or 64 bits, below the greatest. */
ISO_MATH uint64_t sort_key(const iso_shuffle_plan *plan, iso_rng_state state, uint32_t index)
{
    const uint32_t row = index / plan->threads;
    const philox_words block =
        philox(philox_counter(state.position / 4 + row / 2, index % plan->threads), state.key);
    const uint64_t x = row % 2 ? v_wide(block.w[3], block.w[2]) : v_wide(block.w[1], block.w[0]);
    const uint64_t key = plan->key_bits <= 32 ? x % UINT32_MAX : x % UINT64_MAX;
    return key & ((UINT64_C(1) << plan->key_bits) - 1);
}

ISO_MATH uint64_t sort_entry(const iso_shuffle_plan *plan, uint64_t key, uint32_t index)
{
    return (key & ((UINT64_C(1) << plan->low_bits) - 1)) << ENTRY_INDEX_BITS | index;
}

ISO_MATH uint32_t bucket_count(const iso_shuffle_plan *plan)
{
    return 1U << (plan->key_bits - plan->low_bits);
}

/* Shuffles the `count` indices from `first` on, with the words of torch's thread number `first`. */
ISO_MATH void shuffle_ties(const iso_shuffle_plan *plan, iso_rng_state state, uint32_t first,
                           uint32_t count)
{
    const uint64_t position = state.position / 4 + (plan->length - 1) / (2 * plan->threads) + 1;
    uint32_t *order = plan->swaps + first;
    NO_UNROLL
    for (uint32_t used = 0; count > 1; used++, count--) {
        const philox_words block = philox(philox_counter(position + used / 4, first), state.key);
        const uint64_t half = used & 2 ? philox_half(block, 1) : philox_half(block, 0);
        const uint32_t other = (uint32_t)(half >> used % 2 * 32) % count;
        const uint32_t moved = order[other];
        order[other] = order[count - 1];
        order[count - 1] = moved;
    }
}

/* For buckets that each hold the place of their first entry. */
ISO_MATH void sort_bucket(const iso_shuffle_plan *plan, iso_rng_state state, uint32_t bucket)
{
    uint64_t *entries = plan->words;
    const uint32_t begin = (uint32_t)plan->buckets[bucket];
    const uint32_t end =
        bucket + 1 < bucket_count(plan) ? (uint32_t)plan->buckets[bucket + 1] : plan->length;
    NO_UNROLL
    for (uint32_t next = begin + 1; next < end; next++) {
        const uint64_t entry = entries[next];
        uint32_t at = next;
        NO_UNROLL
        for (; at > begin && entries[at - 1] > entry; at--)
            entries[at] = entries[at - 1];
        entries[at] = entry;
    }
    NO_UNROLL
    for (uint32_t at = begin, first = begin; at < end; at++) {
        plan->swaps[at] = (uint32_t)entries[at] % (1U << ENTRY_INDEX_BITS);
        if (at + 1 == end || (entries[at] ^ entries[at + 1]) >> ENTRY_INDEX_BITS) {
            shuffle_ties(plan, state, first, at + 1 - first);
            first = at + 1;
        }
    }
}
