/* A scan's tiles: where they lie in memory, and within a block. */
#pragma once

#include "ops/scan/gpu/types.h"
#include "gpu/kernels/tiles.h"

enum { WARPS = GPU_THREADS / 32, CARRIES_PITCH = SCAN_MAX_LEVELS * SCAN_RADIX_BITS + 1 };

struct tile {
    char *y;
    const char *x;
    uint32_t bias;  /* as a corner's */
    uint32_t along; /* its number within its chain */
    uint32_t chain;
    uint32_t number;
    bool exists;
};

template <class Sum> struct block_memory {
    __attribute__((aligned(16))) Sum values[(held_count<Sum> + quad_count<Sum>)*GPU_THREADS];
    /* By column, of which there are at most 128 bytes. The odd lengths spread columns over the
     * banks. */
    Sum warp_totals[held_count<Sum>][WARPS + 1];
    Sum carries[held_count<Sum>][CARRIES_PITCH]; /* for each bit of tile.along */
    tile tiles[3];
    tile ahead;                   /* to prefetch */
    gpu_step starts[GPU_THREADS]; /* here, because registers are short */
    /* Read anew each iteration, so that no slot's address stays in a register. */
    uint32_t column_bits;
};

DEVICE tile find_tile(const gpu_scan_args &args, uint64_t ticket)
{
    tile t = {nullptr, nullptr, 0, 0, 0, (uint32_t)ticket, ticket < args.tiles.count};
    uint32_t chains = 1;
    const auto corner =
        find_corner<2>(args.tiles, t.exists ? t.number : 0, [&](uint32_t dim, uint32_t index) {
            if (dim == args.axis) {
                t.along = index;
            } else {
                t.chain += index * chains;
                chains *= args.tiles.dims[dim].tiles;
            }
        });
    t.y = corner.data[0];
    t.x = corner.data[1];
    t.bias = corner.bias;
    return t;
}

enum { CLAIMING_THREAD = GPU_THREADS - 32 };

/* Gives the claiming thread the number of the block's next tile. */
DEVICE uint64_t claim(const gpu_scan_args &args, uint32_t iteration)
{
    if (thread_id() != CLAIMING_THREAD)
        return 0;
    return args.ticket ? atomic_add(args.ticket, 1)
                       : block_id() + (uint64_t)iteration * args.blocks;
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
            *(decltype(values) *)(lower + i) = reversed_if(values, BACKWARDS);
            values = reversed_if(*(const decltype(values) *)(slots + i), BACKWARDS);
            __builtin_memcpy(v + i, &values, sizeof values);
        }
    }
}
