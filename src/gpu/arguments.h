/* The kernels, and the one struct that each takes. Shared by host and device. */
#pragma once

#include "blas/extreme_plan.h"
#include "ops/matmul/plan.h"
#include "ops/pow/plan.h"
#include "ops/random/torch_plan.h"

#define GPU_RANDOM_KERNEL(X, formula, dtype) X(random, random_##formula##_##dtype)
#define GPU_TORCH_KERNEL(X, formula, dtype) X(torch_cuda, torch_##formula##_##dtype)
#define GPU_XORWOW_KERNEL(X, formula, dtype) X(xorwow, xorwow_##formula##_##dtype)

// clang-format off
#define GPU_SCAN_KERNELS(X, sum)                                                                   \
    X(scan, scan_rows_##sum) X(scan, scan_rows_quads_##sum)                                        \
    X(scan, scan_columns_##sum) X(scan, scan_columns_quads_##sum)

#define GPU_MATMUL_KERNELS(X, dtype) X(matmul, matmul_square_##dtype) X(matmul, matmul_thin_##dtype)

/* X(module, kernel): the module is the kernel's file in gpu/kernels/. */
#define GPU_KERNELS(X)                                                                             \
    X(copy, copy_1) X(copy, copy_2) X(copy, copy_4) X(copy, copy_8)                                \
    X(random, rng_change)                                                                          \
    ISO_BLOCK_RECIPES(GPU_RANDOM_KERNEL, X)                                                       \
    X(xorwow, xorwow_seed)                                                                         \
    ISO_XORWOW_RECIPES(GPU_XORWOW_KERNEL, X)                                                       \
    ISO_TORCH_CUDA_RECIPES(GPU_TORCH_KERNEL, X)                                                    \
    X(torch_cuda, torch_any)                                                                       \
    X(twister, twister)                                                                            \
    GPU_SCAN_KERNELS(X, plain)                                                                     \
    GPU_SCAN_KERNELS(X, F32)                                                                       \
    GPU_SCAN_KERNELS(X, F64)                                                                       \
    GPU_SCAN_KERNELS(X, U32)                                                                       \
    GPU_SCAN_KERNELS(X, U64)                                                                       \
    X(scan_wide, scan_wide_F32) X(scan_wide, scan_wide_F64)                                        \
    X(scan_wide, scan_wide_U32) X(scan_wide, scan_wide_U64)                                        \
    GPU_MATMUL_KERNELS(X, F16) GPU_MATMUL_KERNELS(X, BF16)                                         \
    GPU_MATMUL_KERNELS(X, F32) GPU_MATMUL_KERNELS(X, F64)                                          \
    X(matmul, matmul_gather_F32) X(matmul, matmul_gather_F64)                                      \
    X(extreme, extreme_search) X(extreme, extreme_finish)                                          \
    X(norm, norm_squares) X(norm, norm_finish)                                                     \
    X(delay, delay)                                                                                \
    X(pow, pow_F16) X(pow, pow_dense_F16)                                                          \
    X(pow, pow_BF16) X(pow, pow_dense_BF16)                                                        \
    X(pow, pow_F32) X(pow, pow_dense_F32)                                                          \
    X(pow, pow_F64) X(pow, pow_dense_F64)
// clang-format on

enum { GPU_THREADS = 256 };

typedef struct gpu_delay_args {
    uint32_t naps;
} gpu_delay_args;

/* ---- Tiles: see gpu/tiles.h ---- */

enum { GPU_THREAD_BITS = 8, GPU_ACCESS_BITS = 5 };

/* A move within a tile. Moves along different bits of the slot number add up. */
typedef struct gpu_step {
    int64_t y, x;    /* in bytes */
    uint32_t place;  /* the coordinate along each dimension, in its own field */
    uint32_t shared; /* in the tile's copy in shared memory */
} gpu_step;

/* Takes a block over a tile's slots. */
typedef struct gpu_walk {
    gpu_step thread_steps[GPU_THREAD_BITS];      /* for each bit of a thread's number */
    gpu_step access_steps[1 << GPU_ACCESS_BITS]; /* from its first access to each */
} gpu_walk;

typedef struct gpu_tile_dim {
    iso_dim dim; /* with strides in bytes */
    uint32_t tiles;
    uint16_t bits;  /* a tile covers 2^bits of it */
    uint16_t shift; /* of its field in a place; a guard bit lies above the field */
} gpu_tile_dim;

typedef struct gpu_tiles {
    char *y;
    const char *x;
    uint32_t count, guards, ndim;
    gpu_tile_dim dims[ISO_MAX_DIMS + 2]; /* in the order of tile numbers, fastest first */
} gpu_tiles;

/* ---- Elementwise operators: see kernels/map.h ---- */

enum { GPU_MAP_TURNS = 4 };

/* A tile has 2^this slots. */
#define GPU_MAP_TILE_BITS(bytes) (GPU_THREAD_BITS + ((bytes) < 8 ? 4 : 3))

/* The `shared` of a thread's steps is an address in bytes, and above it the bits to flip in that.
 */
#define GPU_MAP_ADDRESS(shared) (((shared)&0xffff) ^ (shared) >> 16)

typedef struct gpu_map_args {
    gpu_tiles tiles;
    uint32_t turns; /* the tiles that each block takes */
    gpu_walk loads, stores;
} gpu_map_args;

typedef struct gpu_pow_args {
    gpu_map_args map;
    iso_exponent exponent;
} gpu_pow_args;

enum { GPU_POW_PIECE = 4 * GPU_THREADS };

typedef struct gpu_pow_dense_args {
    void *y;
    const void *x;
    int64_t count; /* of 16 bytes each, as is a piece */
    iso_exponent exponent;
} gpu_pow_dense_args;

/* ---- Matmul: see kernels/matmul.cu ---- */

/* A tile is square, for float32 sums, or else thin and GPU_THREADS wide. */
enum { GPU_SQUARE_ROWS = 128, GPU_SQUARE_BYTES = 512, GPU_THIN_ROWS = 8 };

typedef struct gpu_matmul_args {
    iso_matmul_plan plan;
    void *sums;    /* dense, by part, matrix, row and column; if null, they go to c */
    int64_t first; /* the number of this launch's first block */
    uint32_t tiles_down, tiles_across;
    uint32_t parts, part_runs; /* 1 or MATMUL_PANEL_RUNS in each */
    uint32_t blocks;           /* that gather */
} gpu_matmul_args;

/* ---- iamax and iamin ---- */

enum { GPU_EXTREME_PIECE = 8 * GPU_THREADS };

typedef struct gpu_candidate {
    int64_t rank, index;
} gpu_candidate;

typedef struct gpu_extreme_args {
    iso_extreme_plan plan; /* of fewer than 2^31 elements */
    gpu_candidate *candidates;
    uint32_t blocks;
} gpu_extreme_args;

/* ---- nrm2: see kernels/norm.cu ---- */

enum { GPU_NORM_PIECE = 8 * GPU_THREADS };

typedef struct gpu_squares {
    double small, middle, large;
} gpu_squares;

typedef struct gpu_norm_args {
    void *result;
    gpu_squares *sums; /* one for each block */
    const void *x;
    int64_t stride; /* in parts */
    uint32_t count, parts;
    iso_dtype real;
    uint32_t blocks;
} gpu_norm_args;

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

enum { GPU_TORCH_TURNS = 16 };

typedef struct gpu_torch_args {
    iso_random_plan plan;
    const iso_rng_state *reserved;
    iso_torch_piece piece;
    uint32_t first_round, parts, blocks;
} gpu_torch_args;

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

/* ---- Cumsum: see kernels/scan.cu and scan_wide.cu ---- */

enum {
    SCAN_HELD_BITS = GPU_ACCESS_BITS, /* a thread holds 2^this sums; of 8 bytes, half as many */
    SCAN_TILE_BITS = GPU_THREAD_BITS + SCAN_HELD_BITS,
    SCAN_WIDE_HELD_BITS = SCAN_HELD_BITS + 1,
    SCAN_WIDE_CHAIN_BITS = 7, /* a block of scan_wide.cu links up to 2^this tiles of chains */
    SCAN_RADIX_BITS = 3,
    SCAN_ROW_RADIX_BITS = 5,
    SCAN_MAX_LEVELS = GPU_THREADS / 32
};

typedef struct gpu_scan_args {
    gpu_tiles tiles;
    uint64_t *ticket; /* if null, a block takes every `blocks`-th tile */
    uint64_t *slots;
    uint32_t blocks;
    uint32_t column_bits, axis_bits, padding;
    uint32_t exclusive;
    /* Both tensors hold sums and run backwards along the rows. Each 16 bytes of slots then stay in
     * the order of memory, and y and x point at the lowest of their first. */
    uint32_t backwards;
    uint32_t dense; /* both tensors hold sums, and a tile is one upward run of each */
    iso_dtype y_dtype, x_dtype;
    uint32_t y_bytes, x_bytes;
    uint32_t x_sign, x_most; /* of a narrow integer: its sign bit or 0, and 1 for a bool or 255 */
    uint32_t levels;
    uint32_t
        level_start[SCAN_MAX_LEVELS + 1]; /* in nodes; the last used entry is a chain's length */
    uint32_t axis;
    uint32_t chains;
    uint32_t columns; /* of scan_wide.cu, whose first dimension may be padded */
    gpu_walk walk;    /* `shared` counts slots, with their padding */
} gpu_scan_args;
