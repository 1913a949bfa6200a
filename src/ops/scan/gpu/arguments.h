/* What the kernels of scan.cu and scan_wide.cu take. Shared by host and device. */
#pragma once

#include "gpu/tile_args.h"

enum {
    SCAN_HELD_BITS = GPU_ACCESS_BITS, /* a thread holds 2^this sums; of 8 bytes, half as many */
    SCAN_TILE_BITS = GPU_THREAD_BITS + SCAN_HELD_BITS,
    SCAN_WIDE_HELD_BITS = SCAN_HELD_BITS + 1,
    SCAN_WIDE_CHAIN_BITS = 7, /* a block of scan_wide.cu links up to 2^this tiles of chains */
    SCAN_RADIX_BITS = 3,
    SCAN_ROW_RADIX_BITS = 5,
    SCAN_MAX_LEVELS = GPU_THREADS / 32
};

/* A chain is the tiles of a line. Its nodes are their totals, then those of each level of groups.
 */
typedef struct gpu_scan_chains {
    uint64_t *slots;
    uint32_t count, levels;
    /* In nodes. The last entry in use is a chain's length. */
    uint32_t level_start[SCAN_MAX_LEVELS + 1];
} gpu_scan_chains;

typedef struct gpu_scan_args {
    gpu_tiles tiles;
    uint64_t *ticket; /* if null, a block takes every `blocks`-th tile */
    gpu_scan_chains chains;
    uint32_t blocks;
    /* If the first two share an aligned 8 bytes, nvcc 13 makes the 64-bit column kernels spill, and
     * they lose a fifth of their speed. */
    uint32_t column_bits, axis_bits, padding;
    uint32_t exclusive;
    /* Both tensors hold sums and run backwards along the rows. Each 16 bytes of slots then stay in
     * the order of memory, and y and x point at the lowest of their first. */
    uint32_t backwards;
    uint32_t dense; /* both tensors hold sums, and a tile is one upward run of each */
    iso_dtype y_dtype, x_dtype;
    uint32_t y_bytes, x_bytes;
    uint32_t x_sign, x_most; /* of a narrow integer: its sign bit or 0, and 1 for a bool or 255 */
    uint32_t axis;
    uint32_t lead;    /* prefetching runs this many tickets ahead of the newest */
    uint32_t columns; /* of scan_wide.cu, whose first dimension may be padded */
    gpu_walk walk;    /* `shared` counts slots, with their padding */
} gpu_scan_args;
