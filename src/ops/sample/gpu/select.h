/* Finds where a cut falls among a block's entries, without sorting them. Unless it says otherwise,
 * the whole block calls each function together. */
#pragma once

#include "gpu/kernels/counters.h"
#include "gpu/kernels/sums.h"
#include "ops/sample/gpu/arguments.h"
#include "ops/sample/scalars.h"

enum { WARPS = GPU_THREADS / 32 };

template <class Key>
using entry_for = typename choice<sizeof(Key) == 4, uint64_t, __uint128_t>::type;

template <class T> DEVICE T greater_of(T a, T b) { return a > b ? a : b; }
template <class T> DEVICE T lesser_of(T a, T b) { return a < b ? a : b; }

template <class Key> DEVICE entry_for<Key> entry_of(Key key, uint32_t index, uint32_t index_bits)
{
    return (entry_for<Key>)key << index_bits | (~index & ~0U >> (32 - index_bits));
}

template <class Entry> DEVICE uint32_t index_of(Entry entry, uint32_t index_bits)
{
    return ~(uint32_t)entry & ~0U >> (32 - index_bits);
}

DEVICE uint32_t bit_length(uint64_t value)
{
#if defined(__CUDACC__)
    return 64 - __clzll((long long)value);
#else
    return value ? 64 - __builtin_clzll(value) : 0;
#endif
}

DEVICE uint32_t bit_length(__uint128_t value)
{
    return value >> 64 ? 64 + bit_length((uint64_t)(value >> 64)) : bit_length((uint64_t)value);
}

/* One thread's elements: `first`, and each `step` later. Those from `length` on get `absent`. */
template <class Word, class Key, int COUNT>
DEVICE void load_words(Key (&bits)[COUNT], const char *row, int64_t stride, uint32_t first,
                       uint32_t step, uint32_t length, Key absent)
{
    const Word *from = (const Word *)row + first * stride;
    if (stride == 1 && first + (COUNT - 1) * step < length) {
        UNROLL
        for (size_t i = 0; i < COUNT; i++)
            bits[i] = from[i * step];
        return;
    }
    UNROLL
    for (uint32_t i = 0; i < COUNT; i++, from += step * stride)
        bits[i] = first + i * step < length ? *from : absent;
}

/* What a thread, or a whole block, holds. */
template <class Entry> struct summary {
    Entry low, high;
    uint64_t total;

    MEMBER void add(const summary &other)
    {
        low = lesser_of(low, other.low);
        high = greater_of(high, other.high);
        total += other.total;
    }
};

template <class Entry> DEVICE summary<Entry> block_summary(summary<Entry> own)
{
    SHARED summary<Entry> of_warp[WARPS];
    UNROLL
    for (uint32_t bit = 1; bit < 32; bit *= 2)
        own.add({shuffled(own.low, bit), shuffled(own.high, bit), shuffled(own.total, bit)});
    barrier();
    if (thread_id() % 32 == 0)
        of_warp[thread_id() / 32] = own;
    barrier();
    own = of_warp[0];
    UNROLL
    for (int warp = 1; warp < WARPS; warp++)
        own.add(of_warp[warp]);
    return own;
}

/* A thread's part of a running sum over the block. */
struct share {
    uint64_t before, own, total;

    MEMBER bool reaches(uint64_t need) const { return before < need && need - before <= own; }
};

DEVICE share block_share(uint64_t own)
{
    SHARED uint64_t of_warp[WARPS];
    share s = {0, own, own};
    UNROLL
    for (uint32_t bit = 1; bit < 32; bit *= 2) {
        const uint64_t other = shuffled(s.total, bit);
        s.before += thread_id() & bit ? other : 0;
        s.total += other;
    }
    barrier();
    if (thread_id() % 32 == 0)
        of_warp[thread_id() / 32] = s.total;
    barrier();
    s.total = 0;
    UNROLL
    for (uint32_t warp = 0; warp < WARPS; warp++) {
        s.before += warp < thread_id() / 32 ? of_warp[warp] : 0;
        s.total += of_warp[warp];
    }
    return s;
}

/* The bin where a running sum reaches what is needed, and what is needed of that bin. */
struct crossing {
    uint64_t need;
    uint32_t bin;
    bool takes_all;
};

/* Gives all threads the crossing of the one that found it. A barrier must come between calls. */
DEVICE crossing told(bool found, crossing own)
{
    SHARED crossing slot;
    if (found)
        slot = own;
    barrier();
    return slot;
}

/* Gives a bound: the entries at or above it are the fewest, from the top, that measure `need`.
 *
 * The answer lies from `low` to `high`, and no entry is above `high`. each(f) calls f for this
 * thread's entries. Unless `weighs`, each measures 1. A pass spreads the range over a bin for each
 * thread, and keeps only the bin where the running measure reaches `need`. */
template <class Entry, class Each, class Weigh>
DEVICE Entry select_bound(Entry low, Entry high, uint64_t need, bool weighs, Each each, Weigh weigh)
{
    SHARED counters<GPU_THREADS> weights;
    SHARED uint32_t counts[GPU_THREADS];
    const uint32_t own = thread_id();
    for (;;) {
        const Entry range = high - low;
        const uint32_t shift =
            greater_of<uint32_t>(bit_length(range), GPU_THREAD_BITS) - GPU_THREAD_BITS;
        counts[own] = 0;
        weights.set(own, 0);
        barrier();
        each([&](Entry entry) {
            if (high - entry > range)
                return;
            const auto bin = (uint32_t)((high - entry) >> shift);
            shared_add(counts + bin, 1);
            if (weighs)
                weights.add(bin, weigh(entry));
        });
        barrier();
        const share s = block_share(weighs ? weights.get(own) : counts[own]);
        const crossing c = told(
            s.reaches(need), {need - s.before, own, counts[own] == 1 || need - s.before == s.own});
        need = c.need;
        high -= (Entry)c.bin << shift;
        low = high - lesser_of<Entry>(high - low, ((Entry)1 << shift) - 1);
        if (c.takes_all)
            return low;
    }
}
