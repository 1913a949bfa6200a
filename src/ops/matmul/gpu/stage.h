/* Brings DEPTH steps of k of one side of matmul.cu's tile into shared memory, as sums. */
#pragma once

#include "gpu/kernels/sums.h"
#include "ops/matmul/gpu/arguments.h"

template <class Element, int EXTENT, int DEPTH, int PITCH> struct stager {
    using Sum = typename choice<sizeof(Element) == 8, double, float>::type;
    static constexpr bool CONVERTS = sizeof(Element) == 2;
    static constexpr int ACCESSES = (EXTENT * DEPTH + GPU_THREADS - 1) / GPU_THREADS;
    static constexpr int QUAD = 16 / sizeof(Sum);
    static constexpr bool IS_SHORT = EXTENT <= 64;
    static constexpr int SLOTS = DEPTH * PITCH;

    /* A warp's lanes follow memory: along k, or along the side by elements or by 16 bytes. */
    enum order { ALONG_K, ALONG_SIDE, BY_QUADS };
    static constexpr bool HAS_QUADS = !CONVERTS && ACCESSES >= QUAD;

    const Element *from; /* this thread's first */
    int left;            /* of the side, within the tile */
    order lanes;
    Element held[CONVERTS ? ACCESSES : 1] = {};

    struct spot {
        int side, k;
    };

    MEMBER static constexpr int width(order o) { return o == BY_QUADS ? QUAD : 1; }
    MEMBER static int slot_of(spot at) { return at.k * PITCH + at.side; }

    /* Where a thread's first access lies, and how far it is to the next. */
    MEMBER static spot first(order o)
    {
        const int t = (int)thread_id() * width(o);
        return o == ALONG_K ? spot{t / DEPTH, t % DEPTH} : spot{t % EXTENT, t / EXTENT};
    }

    MEMBER static spot next(order o)
    {
        const int count = GPU_THREADS * width(o);
        return o == ALONG_K ? spot{count / DEPTH, 0} : spot{0, count / EXTENT};
    }

    MEMBER stager(const iso_matmul_side &s, int64_t offset, int count) : left(count)
    {
        const Element *corner = (const Element *)s.data + offset;
        lanes = (s.stride < 0 ? -s.stride : s.stride) > (s.k_stride < 0 ? -s.k_stride : s.k_stride)
                    ? ALONG_K
                    : ALONG_SIDE;
        if (HAS_QUADS && left == EXTENT && s.stride == 1 && s.k_stride % QUAD == 0 &&
            (uintptr_t)corner % 16 == 0)
            lanes = BY_QUADS;
        from = corner + first(lanes).side * s.stride + first(lanes).k * s.k_stride;
    }

    /* Calls visit(i, slot, element, whether it lies within the matrix) for each access. */
    template <order ORDER, class Visit>
    MEMBER void each(const iso_matmul_side &s, Sum *stage, int k_left, Visit visit) const
    {
        const spot at = first(ORDER);
        const spot step = next(ORDER);
        const int64_t stride = step.side * s.stride + step.k * s.k_stride;
        const Element *element = from;
        UNROLL
        for (int i = 0; i < (ACCESSES + width(ORDER) - 1) / width(ORDER); i++, element += stride)
            visit(i, stage + slot_of(at) + i * slot_of(step), element,
                  at.side + i * step.side < left && at.k + i * step.k < k_left);
    }

    template <order ORDER>
    MEMBER void start_as(const iso_matmul_side &s, Sum *stage, int k_left, Sum padding)
    {
        constexpr int COUNT = width(ORDER);
        const auto move = [&](int i, Sum *slot, const Element *element, bool within) {
            if constexpr (CONVERTS) {
                held[i] = within ? *element : v_bits(padding) >> 16;
            } else if (within) {
                fetch<COUNT * sizeof(Sum)>(slot, element);
            } else {
                UNROLL
                for (int j = 0; j < COUNT; j++)
                    slot[j] = padding;
            }
        };
        if (left == EXTENT && k_left >= DEPTH)
            each<ORDER>(s, stage, k_left, [&](int i, Sum *slot, const Element *element, bool) {
                move(i, slot, element, true);
            });
        else
            each<ORDER>(s, stage, k_left, move);
    }

    /* What lies past the matrix becomes `padding`, a zero. The stage is ready after `finish`,
     * fetch_wait and a barrier. */
    MEMBER void start(const iso_matmul_side &s, Sum *stage, int k_left, Sum padding)
    {
        if (HAS_QUADS && lanes == BY_QUADS)
            start_as<BY_QUADS>(s, stage, k_left, padding);
        else if (lanes == ALONG_K)
            start_as<ALONG_K>(s, stage, k_left, padding);
        else
            start_as<ALONG_SIDE>(s, stage, k_left, padding);
        from += DEPTH * s.k_stride;
    }

    /* Calls visit(whether by quads), if the tile goes so or along k. A long side must be whole. */
    template <class Visit> MEMBER void if_whole(Visit visit) const
    {
        if (lanes == ALONG_K && (left == EXTENT || IS_SHORT))
            visit(constant<false>());
        if constexpr (!IS_SHORT || sizeof(Sum) == 8) {
            if (HAS_QUADS && lanes == BY_QUADS)
                visit(constant<true>());
        }
    }

    /* `start`, for such a tile and DEPTH steps within the matrix. */
    template <bool QUADS>
    MEMBER void start_whole(constant<QUADS> /*order*/, const iso_matmul_side &s, Sum *stage)
    {
        const auto move = [](int, Sum *slot, const Element *element, bool within) {
            if (IS_SHORT && !QUADS)
                fetch_if<sizeof(Sum)>(within, slot, element);
            else
                fetch<(QUADS ? 16 : sizeof(Sum))>(slot, element);
        };
        each<QUADS ? BY_QUADS : ALONG_K>(s, stage, DEPTH, move);
        from += DEPTH * s.k_stride;
    }

    MEMBER void finish(const iso_matmul_side &s, iso_dtype dtype, Sum *stage) const
    {
        const auto widen = [&](int i, Sum *slot, const Element *, bool) {
            *slot = half_first(dtype, (uint32_t)held[i]);
        };
        if (CONVERTS && lanes == ALONG_K)
            each<ALONG_K>(s, stage, 0, widen);
        else if (CONVERTS)
            each<ALONG_SIDE>(s, stage, 0, widen);
    }
};
