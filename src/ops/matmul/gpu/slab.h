/* A slab is DEPTH steps of k of one side of a tile, in shared memory, as sums. THREADS bring it
 * there.
 *
 * It keeps the direction of its source, so that it moves in chunks of 16 bytes. A line of the slab
 * is one row along k, or else one step along the side. The chunks of a line are permuted, so that
 * the lanes that read neighbouring lines use different banks. */
#pragma once

#include "gpu/kernels/sums.h"
#include "ops/matmul/plan.h"

/* Whether a side's values lie closer together along k. */
DEVICE bool lies_along_k(const iso_matmul_side &s)
{
    return s.size == 1 ||
           (s.stride < 0 ? -s.stride : s.stride) > (s.k_stride < 0 ? -s.k_stride : s.k_stride);
}

template <class Sum, int EXTENT, int DEPTH, int THREADS> struct slab {
    static constexpr int SLOTS = EXTENT * DEPTH, CHUNK = 16 / sizeof(Sum);

    const iso_matmul_side &side;
    const char *corner;
    iso_dtype dtype;
    int left;     /* of the side, within the tile */
    bool along_k; /* the direction of the lines */
    bool by_chunks;

    MEMBER bool converts() const { return sizeof(Sum) == 4 && dtype != ISO_F32; }
    MEMBER int64_t bytes(int64_t count) const
    {
        return count * (converts() ? 2 : (int)sizeof(Sum));
    }

    MEMBER slab(const iso_matmul_side &s, iso_dtype type, int64_t offset, int count,
                bool is_along_k)
        : side(s), dtype(type), left(count), along_k(is_along_k)
    {
        corner = (const char *)s.data + bytes(offset);
        by_chunks = ((uintptr_t)corner & (bytes(CHUNK) - 1)) == 0 &&
                    (along_k ? s.k_stride == 1 && s.stride % CHUNK == 0
                             : s.stride == 1 && (s.k_stride | left) % CHUNK == 0);
    }

    template <bool ALONG_K> MEMBER static uint32_t slot(uint32_t line, uint32_t within)
    {
        if (!ALONG_K)
            return line * EXTENT + (THREADS > 32 ? within ^ line % 4 * 2 * CHUNK : within);
        const uint32_t twist = DEPTH == 4 * CHUNK ? line / 2 % 4 : line % 4 * 2 + line / 4 % 2;
        return line * DEPTH + (within ^ twist * CHUNK);
    }

    MEMBER uint32_t slot(uint32_t place, uint32_t k) const
    {
        return along_k ? slot<true>(place, k) : slot<false>(k, place);
    }

    /* Calls visit(slot, how many bytes its source is from step 0's corner, whether it is wanted).
     */
    template <bool ALONG_K, class Visit> MEMBER void each_chunk(Visit visit) const
    {
        constexpr uint32_t LENGTH = ALONG_K ? DEPTH : EXTENT;
        constexpr uint32_t LINES = THREADS * CHUNK / LENGTH;
        const uint32_t line = thread_id() % THREADS * CHUNK / LENGTH;
        const uint32_t within = thread_id() * CHUNK % LENGTH;
        const int64_t stride = bytes(ALONG_K ? side.stride : side.k_stride);
        int64_t offset = line * stride + bytes(within);
        static_assert(SLOTS / LENGTH % LINES == 0, "all threads have as many chunks");
        UNROLL
        for (uint32_t i = 0; i < SLOTS / LENGTH; i += LINES, offset += LINES * stride)
            visit(slot<ALONG_K>(line + i, within), offset,
                  (int)(ALONG_K ? line + i : within) < left);
    }

    /* 16-bit values arrive in the first half of their chunk. */
    template <bool ALONG_K> MEMBER void start_chunks(Sum *to, const char *from) const
    {
        if (converts())
            each_chunk<ALONG_K>([&](uint32_t at, int64_t offset, bool wanted) {
                fetch_if<8>(wanted, to + at, from + offset);
            });
        else
            each_chunk<ALONG_K>([&](uint32_t at, int64_t offset, bool wanted) {
                fetch_if<16>(wanted, to + at, from + offset);
            });
    }

    /* The lanes follow the source's direction, which need not be that of the lines. */
    MEMBER void start_elements(Sum *to, const char *from, int steps, Sum padding) const
    {
        const uint32_t t = thread_id() % THREADS;
        const bool down_k = lies_along_k(side);
        const uint32_t length = down_k ? DEPTH : EXTENT;
        const uint32_t lanes = length < THREADS ? length : THREADS;
        const uint32_t first = down_k ? t / DEPTH : t / EXTENT;
        const uint32_t lines = down_k ? left : DEPTH;
        const int64_t stride = bytes(down_k ? side.stride : side.k_stride);
        const int64_t step = bytes(down_k ? side.k_stride : side.stride);
        const uint32_t leap =
            down_k ? (THREADS + DEPTH - 1) / DEPTH : (THREADS + EXTENT - 1) / EXTENT;
        NO_UNROLL
        for (uint32_t within = t & (lanes - 1); within < (down_k ? DEPTH : (uint32_t)left);
             within += THREADS) {
            const char *element = from + first * stride + within * step;
            _Pragma("unroll 2") for (uint32_t line = first; line < lines;
                                     line += leap, element += leap * stride)
            {
                const uint32_t k = down_k ? within : line;
                Sum *at = to + slot(down_k ? line : within, k);
                if ((int)k >= steps)
                    *at = padding;
                else if (converts())
                    *at = half_first(dtype, *(const uint16_t *)element);
                else
                    fetch<sizeof(Sum)>(at, element);
            }
        }
    }

    /* Starts to bring the slab at step k. Those after the first `steps` become `padding`, a zero.
     * The slots past the side are left as they are. */
    MEMBER void start(Sum *to, int k, int steps, Sum padding) const
    {
        const char *from = corner + bytes(k * side.k_stride);
        if (!by_chunks || steps < DEPTH)
            start_elements(to, from, steps, padding);
        else if (along_k)
            start_chunks<true>(to, from);
        else
            start_chunks<false>(to, from);
    }

    /* After the fetches have arrived, and before the barrier. */
    MEMBER void finish(Sum *to, int steps) const
    {
        if (!converts() || !by_chunks || steps < DEPTH)
            return;
        const auto widen = [&](uint32_t at, int64_t, bool) {
            pack<uint32_t, 2> pairs;
            __builtin_memcpy(&pairs, __builtin_assume_aligned(to + at, 16), sizeof pairs);
            if constexpr (CHUNK == 4)
                *(pack<float, 4> *)(to + at) = {
                    {half_first(dtype, pairs.v[0]), half_second(dtype, pairs.v[0]),
                     half_first(dtype, pairs.v[1]), half_second(dtype, pairs.v[1])}};
        };
        if (along_k)
            each_chunk<true>(widen);
        else
            each_chunk<false>(widen);
    }
};
