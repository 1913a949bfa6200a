/* A slab is DEPTH steps of k of one side of a tile, in shared memory, as sums. THREADS bring it
 * there.
 *
 * It can keep the direction of its source, and so move in chunks of 16 bytes. A line of the slab is
 * one row along k, or else one step along the side. The chunks of a line are permuted, so that the
 * lanes that read neighbouring lines use different banks. */
#pragma once

#include "gpu/kernels/sums.h"
#include "ops/matmul/gpu/arguments.h"

template <class Sum, int EXTENT, int DEPTH, int THREADS> struct slab {
    static constexpr int SLOTS = EXTENT * DEPTH, CHUNK = 16 / sizeof(Sum);

    template <bool ALONG_K> MEMBER static constexpr uint32_t twist(uint32_t line)
    {
        if (!ALONG_K)
            return THREADS > 32 ? line % 4 * 2 * CHUNK : 0;
        return (DEPTH == 4 * CHUNK ? line / 2 % 4 : line % 4 * 2 + line / 4 % 2) * CHUNK;
    }

    template <bool ALONG_K> MEMBER static uint32_t slot(uint32_t line, uint32_t within)
    {
        return line * (ALONG_K ? DEPTH : EXTENT) + (within ^ twist<ALONG_K>(line));
    }

    iso_dtype dtype;
    bool along_k; /* the direction of the lines */
    bool by_chunks;

    /* A thread's accesses are each a chunk or an element. They lie at one place in their lines. */
    const char *source;       /* of the first, at step 0 */
    int64_t stride, k_stride; /* the bytes to the next access, and the elements to the next step */
    uint32_t first_slot;
    int count; /* of those that lie within the side */

    MEMBER bool converts() const { return sizeof(Sum) == 4 && dtype != ISO_F32; }
    MEMBER uint32_t width() const { return by_chunks ? CHUNK : 1; }
    MEMBER uint32_t first() const { return thread_id() % THREADS * width(); }
    MEMBER uint32_t line_of(uint32_t index) const
    {
        return along_k ? index / DEPTH : index / EXTENT;
    }
    MEMBER int within() const { return (int)(first() & (along_k ? DEPTH - 1 : EXTENT - 1)); }

    /* How many accesses lie in the first lines. */
    MEMBER int accesses_in(int lines) const
    {
        const uint32_t end = lines * (along_k ? DEPTH : EXTENT) + THREADS * width() - 1 - first();
        return (int)(by_chunks ? end / (THREADS * CHUNK) : end / THREADS);
    }

    /* By whole warps. `left` is how much of the side lies within the tile, and `depth` the task's.
     */
    MEMBER slab(const iso_matmul_side &s, iso_dtype type, int64_t offset, int left, int depth,
                bool is_along_k)
        : dtype(type), along_k(is_along_k)
    {
        const int size = converts() ? 2 : (int)sizeof(Sum);
        const int64_t line_stride = along_k ? s.stride : s.k_stride;
        const int64_t step = along_k ? s.k_stride : s.stride;
        source = (const char *)s.data + offset * size;
        by_chunks = step == 1 && !((uintptr_t)source & (CHUNK * size - 1)) &&
                    (line_stride | (along_k ? depth : left)) % CHUNK == 0;
        const uint32_t line = line_of(first());
        source =
            (const char *)kept((uintptr_t)(source + (line * line_stride + within() * step) * size));
        stride = kept(line_of(THREADS * width()) * size * line_stride);
        k_stride = s.k_stride;
        first_slot = kept(first() ^ (along_k ? twist<true>(line) : twist<false>(line)));
        count = kept(along_k ? accesses_in(left) : within() < left ? SLOTS : 0);
    }

    /* The twist of a line is that of the thread's first, and that of the distance from it. */
    template <int WIDTH> MEMBER uint32_t slot_of_access(uint32_t i) const
    {
        const uint32_t index = i * THREADS * WIDTH;
        return index +
               (first_slot ^ (along_k ? twist<true>(index / DEPTH) : twist<false>(index / EXTENT)));
    }

    /* The same, for accesses within a slab that has only so many steps. */
    MEMBER int count_within(int steps) const
    {
        if (steps >= DEPTH || !count)
            return count;
        return !along_k ? accesses_in(steps) : within() < steps ? count : 0;
    }

    template <int WIDTH, int BYTES>
    MEMBER void start_as(Sum *to, const char *from, int wanted) const
    {
        static_assert(SLOTS % (THREADS * WIDTH) == 0 && DEPTH <= THREADS, "threads share evenly");
        UNROLL
        for (int i = 0; i < SLOTS / THREADS / WIDTH; i++, from += stride)
            fetch_ahead_if<BYTES>(i < wanted, to + slot_of_access<WIDTH>(i), from);
    }

    /* Whether whole slabs can go by start_quickly. */
    MEMBER bool is_quick() const { return by_chunks && !converts(); }
    MEMBER void start_quickly(Sum *to, uint32_t k) const
    {
        start_as<CHUNK, 16>(to, source + k * (k_stride * (int64_t)sizeof(Sum)), count);
    }

    /* Starts to bring the slab at step k. Those after the first `steps` become `padding`, a zero.
     * The slots past the side may hold anything. 16-bit values arrive in the first half of a chunk.
     */
    MEMBER void start(Sum *to, int k, int steps, Sum padding) const
    {
        const int wanted = count_within(steps);
        const char *from = source + k * k_stride * (converts() ? 2 : (int)sizeof(Sum));
        if (is_quick()) {
            start_as<CHUNK, 16>(to, from, wanted);
        } else if (by_chunks) {
            start_as<CHUNK, 8>(to, from, wanted);
        } else if (!converts()) {
            start_as<1, sizeof(Sum)>(to, from, wanted);
        } else {
            _Pragma("unroll 4") for (int i = 0; i < SLOTS / THREADS; i++, from += stride)
                to[slot_of_access<1>(i)] =
                    half_first(dtype, i < wanted ? *(const uint16_t *)from : 0);
        }
        NO_UNROLL
        for (int i = wanted; steps < DEPTH && i < (by_chunks ? SLOTS / CHUNK : SLOTS) / THREADS;
             i++) {
            Sum *at = to + (by_chunks ? slot_of_access<CHUNK>(i) : slot_of_access<1>(i));
            UNROLL
            for (uint32_t j = 0; j < CHUNK; j++)
                if (j < width())
                    at[j] = padding;
        }
    }

    /* For 16-bit values: after the fetches have arrived, and before the barrier. */
    MEMBER void widen(float *to, int steps) const
    {
        const int wanted = by_chunks ? count_within(steps) : 0;
        UNROLL
        for (int i = 0; i < SLOTS / THREADS / CHUNK; i++) {
            auto *chunk = (pack<float, 4> *)(to + slot_of_access<CHUNK>(i));
            pack<uint32_t, 2> pairs;
            __builtin_memcpy(&pairs, chunk, sizeof pairs);
            if (i < wanted)
                *chunk = {{half_first(dtype, pairs.v[0]), half_second(dtype, pairs.v[0]),
                           half_first(dtype, pairs.v[1]), half_second(dtype, pairs.v[1])}};
        }
    }
};
