/* The kernels, and the one struct that each takes. Shared by host and device. */
#pragma once

#include "runtime/random_plan.h"

#define GPU_RANDOM_KERNEL(X, formula, dtype) X(random, random_##formula##_##dtype)
#define GPU_XORWOW_KERNEL(X, formula, dtype) X(xorwow, xorwow_##formula##_##dtype)

// clang-format off
#define GPU_SCAN_KERNELS(X, sum)                                                                   \
    X(scan, scan_rows_##sum) X(scan, scan_rows_quads_##sum)                                        \
    X(scan, scan_columns_##sum) X(scan, scan_columns_quads_##sum)

/* X(module, kernel): the module is the kernel's file in gpu/kernels/. */
#define GPU_KERNELS(X)                                                                             \
    X(copy, copy_strided)                                                                          \
    X(random, rng_change)                                                                          \
    ISO_PHILOX_RECIPES(GPU_RANDOM_KERNEL, X)                                                       \
    X(xorwow, xorwow_seed)                                                                         \
    ISO_XORWOW_RECIPES(GPU_XORWOW_KERNEL, X)                                                       \
    GPU_SCAN_KERNELS(X, plain)                                                                     \
    GPU_SCAN_KERNELS(X, F32)                                                                       \
    GPU_SCAN_KERNELS(X, F64)                                                                       \
    GPU_SCAN_KERNELS(X, U32)                                                                       \
    GPU_SCAN_KERNELS(X, U64)                                                                       \
    X(pow, pow_dense)                                                                              \
    X(pow, pow_strided)
// clang-format on

enum { GPU_THREADS = 256 };

/* An elementwise kernel's block takes pieces of this many elements, `blocks` pieces apart. */
enum { GPU_STRIDED_PIECE = 4 * GPU_THREADS, GPU_POW_PIECE = 16 * GPU_THREADS };

typedef struct gpu_copy_args {
    iso_copy_plan plan;
    uint32_t blocks;
} gpu_copy_args;

typedef struct gpu_pow_args {
    iso_pow_plan plan;
    uint32_t blocks;
} gpu_pow_args;

/* ---- Random ---- */

typedef struct gpu_rng_change_args {
    iso_rng_cell *cell;
    iso_rng_state *before; /* may be null */
    iso_rng_change change;
} gpu_rng_change_args;

enum { GPU_RANDOM_TURNS = 16 };

/* A run is `run` elements with consecutive indices, which lie `stride` apart. */
typedef struct gpu_random_args {
    iso_random_plan plan;
    const iso_rng_state *reserved; /* from rng_change; if null, the only block reserves */
    int64_t run, stride;
    uint64_t threads;
    uint32_t blocks;
    uint32_t turns; /* GPU_RANDOM_TURNS; for normals, a multiple of it */
    uint32_t team;  /* 1 or 32 */
    uint32_t plain; /* every run starts a block, is aligned to one, and has no gaps */
    uint32_t ndim, piece_dim;
    iso_dim dims[ISO_MAX_DIMS + 1]; /* over the runs, and at piece_dim over one run's pieces */
} gpu_random_args;

enum { XORWOW_WARP = 32 };

/* The engines that one block takes. */
#define XORWOW_GPU_TILE(engines)                                                                   \
    ((uint32_t)((engines) == XORWOW_CURAND_ENGINES ? (int)XORWOW_WARP : (int)XORWOW_TILE))

typedef struct gpu_xorwow_seed_args {
    iso_xorwow xorwow;
    const iso_rng_cell *cell;
    iso_jump_table table;
} gpu_xorwow_seed_args;

typedef struct gpu_xorwow_args {
    iso_xorwow_plan plan;
    const iso_rng_state *reserved;
    uint64_t dense_first, dense_end; /* the items that lie whole, aligned and in order in y */
    uint64_t segment_rounds;         /* the last segment has any more */
    uint32_t segments;
    iso_jump starts[GPU_THREADS / XORWOW_WARP];
    iso_jump rest; /* over the whole rounds after end_round */
} gpu_xorwow_args;

/* ---- Cumsum: see kernels/scan.cu ---- */

enum {
    SCAN_THREAD_BITS = 8,
    SCAN_HELD_BITS = 5,
    SCAN_HELD =
        1 << SCAN_HELD_BITS, /* values in one thread's registers; of 8 bytes, half as many */
    SCAN_TILE_BITS = SCAN_THREAD_BITS + SCAN_HELD_BITS,
    SCAN_RADIX_BITS = 3,
    SCAN_ROW_RADIX_BITS = 5,
    SCAN_MAX_LEVELS = GPU_THREADS / 32
};

/* A move within a tile. Moves along different bits of the slot number add up. */
typedef struct gpu_scan_step {
    int64_t y, x;    /* in bytes */
    uint32_t place;  /* the coordinate along each dimension, in its own field */
    uint32_t shared; /* in slots of the tile's padded copy */
} gpu_scan_step;

typedef struct gpu_scan_dim {
    iso_dim dim; /* with strides in bytes */
    uint32_t tiles;
    uint16_t bits;  /* a tile covers 2^bits of it */
    uint16_t shift; /* of its field in a place; a guard bit lies above the field */
} gpu_scan_dim;

typedef struct gpu_scan_args {
    char *y;
    const char *x;
    uint64_t *ticket; /* if null, a block takes every `blocks`-th tile */
    uint64_t *slots;
    uint32_t tiles, blocks;
    uint32_t column_bits, axis_bits, padding;
    uint32_t guards;
    uint32_t exclusive;
    /* Both tensors hold sums and run backwards along the rows. Each 16 bytes of slots then stay in
     * the order of memory, and y and x point at the lowest of their first. */
    uint32_t backwards;
    iso_dtype y_dtype, x_dtype;
    uint32_t y_bytes, x_bytes;
    uint32_t x_sign, x_most; /* of a narrow integer: its sign bit or 0, and 1 for a bool or 255 */
    uint32_t levels;
    uint32_t
        level_start[SCAN_MAX_LEVELS + 1]; /* in nodes; the last used entry is a chain's length */
    uint32_t ndim, axis;
    gpu_scan_dim dims[ISO_MAX_DIMS + 2]; /* in the order of tile numbers, fastest first */
    gpu_scan_step thread_steps[SCAN_THREAD_BITS];
    gpu_scan_step access_steps[SCAN_HELD];
} gpu_scan_args;
