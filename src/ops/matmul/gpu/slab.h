/* A slab is DEPTH steps of k of one side of a tile, as sums in shared memory. THREADS fill it.
 *
 * It keeps the direction of its source, so that it can move in chunks of 16 bytes. A line of the
 * slab is one row along k, or else one step along the side. The chunks of a line are permuted, so
 * that the lanes that read neighbouring lines use different banks. */
#pragma once

#include "ops/matmul/gpu/task.h"

template <class Sum, int EXTENT, int DEPTH, int THREADS> struct slab {
    static constexpr int SLOTS = EXTENT * DEPTH, CHUNK = 16 / sizeof(Sum);

    /* Of a line. */
    MEMBER static constexpr uint32_t length(bool along_k)
    {
        return EXTENT + along_k * (DEPTH - EXTENT);
    }

    template <bool ALONG_K> MEMBER static constexpr uint32_t twist(uint32_t line)
    {
        if (!ALONG_K)
            return THREADS > 32 ? line % 4 * 2 * CHUNK : 0;
        return (DEPTH == 4 * CHUNK ? line / 2 % 4 : line % 4 * 2 + line / 4 % 2) * CHUNK;
    }

    template <bool ALONG_K> MEMBER static uint32_t slot(uint32_t line, uint32_t within)
    {
        return line * length(ALONG_K) + (within ^ twist<ALONG_K>(line));
    }

    iso_dtype dtype;
    bool along_k; /* the direction of the lines */
    bool by_chunks;

    /* A thread's accesses are each a chunk or an element. They lie at one place in their lines. */
    const char *source;       /* of the first, at step 0 */
    int64_t stride, k_stride; /* in bytes: to the next access, and to the next step */
    uint32_t first_slot;
    int count; /* of those that lie within the side */

    MEMBER bool converts() const { return sizeof(Sum) == 4 && dtype != ISO_F32; }
    MEMBER uint32_t width() const { return by_chunks ? CHUNK : 1; }
    MEMBER uint32_t first() const { return thread_id() % THREADS * width(); }
    MEMBER uint32_t line_of(uint32_t index) const
    {
        return index >> count_trailing_zeros(length(along_k));
    }
    MEMBER int within() const { return (int)(first() & (length(along_k) - 1)); }

    /* How many accesses lie in the first lines. */
    MEMBER int accesses_in(int lines) const
    {
        const uint32_t end = lines * length(along_k) + THREADS * width() - 1 - first();
        return (int)(by_chunks ? end / (THREADS * CHUNK) : end / THREADS);
    }

    /* By whole warps. The tile has `left` of the side, and the task `depth` steps. */
    MEMBER slab(const iso_matmul_side &s, iso_dtype type, int64_t offset, int left, int depth,
                bool is_along_k)
        : dtype(type), along_k(is_along_k)
    {
        const int size = converts() ? 2 : (int)sizeof(Sum);
        source = (const char *)s.data + offset * size;
        by_chunks = (uintptr_t)source % 16 == 0 && (along_k ? s.k_stride : s.stride) == 1 &&
                    (along_k ? s.stride | depth : s.k_stride | left) * size % 16 == 0;
        const int64_t line_stride = along_k ? s.stride : s.k_stride;
        const int64_t step = along_k ? s.k_stride : s.stride;
        const uint32_t line = line_of(first());
        source =
            (const char *)kept((uintptr_t)(source + (line * line_stride + within() * step) * size));
        stride = kept(line_of(THREADS * width()) * size * line_stride);
        k_stride = kept(s.k_stride * size);
        first_slot = kept(first() ^ (along_k ? twist<true>(line) : twist<false>(line)));
        count = along_k ? accesses_in(left) : within() < left ? SLOTS : 0;
        count = kept(by_chunks && converts() && thread_id() % 2 ? 0 : count);
    }

    /* The twist of a line is that of the thread's first, and that of the distance from it. */
    template <int WIDTH> MEMBER uint32_t slot_of_access(uint32_t i) const
    {
        const uint32_t index = i * THREADS * WIDTH;
        return index +
               (first_slot ^ (along_k ? twist<true>(index / DEPTH) : twist<false>(index / EXTENT)));
    }

    /* `count`, for a slab that has only so many steps. */
    MEMBER int count_within(int steps) const
    {
        if (steps >= DEPTH || !count)
            return count;
        return !along_k ? accesses_in(steps) : within() < steps ? count : 0;
    }

    template <int WIDTH> MEMBER void start_as(Sum *to, const char *from, int wanted) const
    {
        static_assert(SLOTS % (THREADS * WIDTH) == 0 && DEPTH <= THREADS && EXTENT <= THREADS,
                      "threads share evenly");
        UNROLL
        for (int i = 0; i < SLOTS / THREADS / WIDTH; i++, from += stride)
            fetch_ahead_if<WIDTH * sizeof(Sum)>(i < wanted, to + slot_of_access<WIDTH>(i), from);
    }

    /* `start`, for a slab of DEPTH steps that goes by chunks. */
    MEMBER void start_whole(Sum *to, uint32_t k) const
    {
        start_as<CHUNK>(to, source + k * k_stride, count);
    }

    /* Starts to bring the slab at step k. Those after the first `steps` become `padding`, a zero.
     * The slots past the side may hold anything. With 16-bit values, an even thread's chunk first
     * also holds those of the next thread. */
    MEMBER void start(Sum *to, int k, int steps, Sum padding) const
    {
        const int wanted = count_within(steps);
        const char *from = source + k * k_stride;
        if (by_chunks) {
            start_as<CHUNK>(to, from, wanted);
        } else if (!converts()) {
            start_as<1>(to, from, wanted);
        } else {
            UNROLL_BY_8
            for (int i = 0; i < SLOTS / THREADS; i++, from += stride)
                to[slot_of_access<1>(i)] =
                    half_first(dtype, i < wanted ? *(const uint16_t *)from : 0);
        }
        if (steps >= DEPTH)
            return;
        if (by_chunks && converts())
            padding = v_float(half_pack(dtype, (float)padding, (float)padding));
        NO_UNROLL
        for (int i = wanted; count && i < (by_chunks ? SLOTS / CHUNK : SLOTS) / THREADS; i++) {
            if (by_chunks)
                *(pack<Sum, CHUNK> *)(to + slot_of_access<CHUNK>(i)) = filled(padding);
            else
                to[slot_of_access<1>(i)] = padding;
        }
    }

    MEMBER static pack<Sum, CHUNK> filled(Sum value)
    {
        pack<Sum, CHUNK> chunk;
        UNROLL
        for (int i = 0; i < CHUNK; i++)
            chunk.v[i] = value;
        return chunk;
    }

    template <iso_dtype DTYPE> MEMBER void widen_as(float *to) const
    {
        constexpr int COUNT = SLOTS / THREADS / CHUNK;
        pack<uint32_t, 2> pairs[COUNT];
        const uint32_t odd = thread_id() % 2;
        warp_barrier();
        UNROLL
        for (int i = 0; i < COUNT; i++) {
            const float *half = to + (slot_of_access<CHUNK>(i) ^ odd * CHUNK) + odd * 2;
            __builtin_memcpy(pairs + i, (const pack<float, 2> *)half, sizeof *pairs);
        }
        warp_barrier();
        UNROLL
        for (int i = 0; i < COUNT; i++)
            *(pack<float, 4> *)(to + slot_of_access<CHUNK>(i)) = {
                {half_first(DTYPE, pairs[i].v[0]), half_second(DTYPE, pairs[i].v[0]),
                 half_first(DTYPE, pairs[i].v[1]), half_second(DTYPE, pairs[i].v[1])}};
    }

    /* For 16-bit values, by whole warps: after the fetches have arrived, and before the barrier. */
    MEMBER void widen(float *to) const
    {
        if (by_chunks)
            dtype == ISO_F16 ? widen_as<ISO_F16>(to) : widen_as<ISO_BF16>(to);
    }
};
