/* A scan's tiles: where they lie in memory, and within a block. */
#pragma once

#include "gpu/kernels/scan_types.h"

enum { WARPS = GPU_THREADS / 32 };

typedef struct tile {
    char *y;
    const char *x;
    uint32_t bias;  /* added to a place, it reaches a guard bit if the slot is past the edge */
    uint32_t along; /* its number within its chain */
    uint32_t chain;
    uint32_t number;
    bool exists;
} tile;

template <class Sum> struct block_memory {
    __attribute__((aligned(16))) Sum values[(held_count<Sum> + quad_count<Sum>)*GPU_THREADS];
    /* By column, of which there are at most 128 bytes. The odd lengths spread columns over the
     * banks. */
    Sum warp_totals[held_count<Sum>][WARPS + 1];
    Sum carries[held_count<Sum>]
               [SCAN_MAX_LEVELS * SCAN_RADIX_BITS + 1]; /* for each bit of tile.along */
    tile tiles[3];
    tile ahead;                        /* to prefetch */
    gpu_scan_step starts[GPU_THREADS]; /* here, because registers are short */
};

DEVICE tile find_tile(const gpu_scan_args &args, uint64_t ticket)
{
    tile t = {args.y, args.x, 0, 0, 0, (uint32_t)ticket, ticket < args.tiles};
    uint32_t rest = t.exists ? (uint32_t)ticket : 0;
    uint32_t chains = 1;
    NO_UNROLL
    for (uint32_t i = 0; i < args.ndim; i++) {
        const gpu_scan_dim &d = args.dims[i];
        const uint32_t outer = rest / d.tiles;
        const uint32_t index = rest - outer * d.tiles;
        const int64_t first = (int64_t)index << d.bits;
        const int64_t excess = first + (1 << d.bits) - d.dim.size;
        t.y += first * d.dim.y;
        t.x += first * d.dim.x;
        if (excess > 0)
            t.bias += (uint32_t)excess << d.shift;
        if (i == args.axis) {
            t.along = index;
        } else {
            t.chain += index * chains;
            chains *= d.tiles;
        }
        rest = outer;
    }
    return t;
}

DEVICE gpu_scan_step thread_start(const gpu_scan_args &args)
{
    gpu_scan_step start = {0, 0, 0, 0};
    UNROLL
    for (int bit = 0; bit < SCAN_THREAD_BITS; bit++) {
        if (thread_id() >> bit & 1) {
            start.y += args.thread_steps[bit].y;
            start.x += args.thread_steps[bit].x;
            start.place += args.thread_steps[bit].place;
            start.shared += args.thread_steps[bit].shared;
        }
    }
    return start;
}

/* The next 16 bytes of a thread's slots. */
template <bool COLUMNS, class Sum>
DEVICE pack<Sum, quad_count<Sum>> load_slots(const Sum *slots, int first, uint32_t column_bits)
{
    pack<Sum, quad_count<Sum>> values;
    if constexpr (COLUMNS) {
        UNROLL
        for (int i = 0; i < quad_count<Sum>; i++)
            values.v[i] = slots[(first + i) << column_bits];
    } else {
        values = *(const decltype(values) *)(slots + first);
    }
    return values;
}

/* Exchanges the thread's registers with its slots. The sums go back `padding`
 * slots lower, each into room just vacated, so no value needs a second register. */
template <bool COLUMNS, bool BACKWARDS, class Sum>
DEVICE void exchange(Sum *v, Sum *slots, uint32_t column_bits, uint32_t padding)
{
    Sum *lower = slots - padding;
    UNROLL
    for (int i = 0; i < held_count<Sum>; i += COLUMNS ? 1 : quad_count<Sum>) {
        if (COLUMNS) {
            lower[i << column_bits] = v[i];
            v[i] = slots[i << column_bits];
        } else {
            pack<Sum, quad_count<Sum>> values;
            __builtin_memcpy(&values, v + i, sizeof values);
            *(decltype(values) *)(lower + i) = turned(values, BACKWARDS);
            values = turned(*(const decltype(values) *)(slots + i), BACKWARDS);
            __builtin_memcpy(v + i, &values, sizeof values);
        }
    }
}
