/* philox's integers, from a span that rejects many words.
 *
 * A batch's words wait in shared memory. The warp lists the blocks that have a rejected one, and
 * deals that list out afresh for each retry, so that few of its threads are ever idle. */
#pragma once

#include "gpu/kernels/vote.h"
#include "ops/random/gpu/batch.h"

__extension__ using double_word = unsigned __int128;

#if defined(__HIP__)
constexpr uint32_t RETRIED_BLOCKS = GPU_BATCH_BLOCKS;
#else
constexpr uint32_t RETRIED_BLOCKS = GPU_RETRIED_BLOCKS;
#endif

/* An entry of the list has a block's number, and above that a bit for each rejected word. */
constexpr uint32_t FIRST_REJECTED = RETRIED_BLOCKS;

template <class T> using words_of = pack<T, 16 / sizeof(T)>;

/* A warp's shared memory. */
template <class T> struct retried_batch {
    words_of<T> blocks[RETRIED_BLOCKS];
    uint16_t list[RETRIED_BLOCKS];
};

/* Words wait with their neighbours exchanged. That is how philox's last multiplies leave them in
 * registers. */
template <class T> DEVICE words_of<T> exchanged(words_of<T> words)
{
    const auto w = same_bits<words_of<uint32_t>>(words);
    return same_bits<words_of<T>>(words_of<uint32_t>{{w.v[1], w.v[0], w.v[3], w.v[2]}});
}

template <class T> DEVICE uint32_t rejected_of(const iso_range &range, words_of<T> words)
{
    uint32_t rejected = 0;
    UNROLL
    for (uint32_t i = 0; i < values_of<T>; i++)
        rejected |= words.v[i] * (T)range.span < (T)range.limit ? FIRST_REJECTED << i : 0;
    return rejected;
}

template <class T> DEVICE vblock integers_of(const iso_range &range, words_of<T> words)
{
    using product = typename choice<sizeof(T) == 8, double_word, uint64_t>::type;
    UNROLL
    for (T &word : words.v)
        word = (T)range.low + (T)((product)word * (T)range.span >> 8 * sizeof(T));
    return same_bits<vblock>(words);
}

/* By a whole warp, append lists the blocks that have a rejected word. */
struct retry_list {
    uint16_t *entries;
    uint32_t earlier; /* a bit for each lane before the thread's */
    uint32_t count;

    MEMBER void append(uint32_t block, uint32_t rejected)
    {
        const uint32_t lanes = lanes_where(rejected != 0);
        const uint32_t at = count + count_ones(lanes & earlier);
        if (rejected)
            entries[at] = (uint16_t)(block | rejected);
        count += count_ones(lanes);
    }
};

template <class T>
DEVICE void draw_retried(const iso_range &range, const round_keys &keys, batch b,
                         retried_batch<T> &waiting)
{
    constexpr uint32_t GROUP = group_size<FORMULA_integers, T>();
    retry_list list = {waiting.list, kept((1U << b.lane) - 1), 0};
    const uint32_t lowest = v_low(b.state.position);
    uint64_t product = first_product(lowest + b.lane);
    NO_UNROLL
    for (uint32_t done = 0; done < b.count; done += 32 * GROUP) {
        UNROLL
        for (uint32_t i = 0; i < GROUP; i++, product += first_product(32)) {
            const uint32_t block = done + 32 * i + b.lane;
            const auto words = same_bits<words_of<T>>(philox_with(keys, product));
            waiting.blocks[block] = exchanged(words);
            list.append(block, rejected_of(range, words));
        }
    }
    NO_UNROLL
    for (uint32_t retry = 1; list.count; retry++) {
        const round_keys next_keys = round_keys_of({b.state.position, b.state.key, retry});
        const uint32_t count = list.count;
        list.count = 0;
        warp_barrier();
        NO_UNROLL
        for (uint32_t done = 0; done < count; done += 32) {
            const uint32_t entry = done + b.lane < count ? list.entries[done + b.lane] : 0;
            const uint32_t block = entry % FIRST_REJECTED;
            const auto words =
                same_bits<words_of<T>>(philox_with(next_keys, first_product(lowest + block)));
            UNROLL
            for (uint32_t i = 0, flip = sizeof(T) == 4; i < values_of<T>; i++)
                if (entry & FIRST_REJECTED << i)
                    waiting.blocks[block].v[i ^ flip] = exchanged(words).v[i ^ flip];
            warp_barrier();
            list.append(block, rejected_of(range, words) & entry);
        }
    }
    warp_barrier();
    NO_UNROLL
    for (uint32_t done = 0; done < b.count; done += 32 * GROUP) {
        UNROLL
        for (uint32_t i = 0; i < GROUP; i++) {
            const auto words = *(words_of<T> *)(b.waiting + i * block_step<sizeof(T)>);
            put_block<sizeof(T)>(b, i, integers_of(range, exchanged(words)));
        }
        pass_blocks<sizeof(T)>(b, GROUP);
    }
}
