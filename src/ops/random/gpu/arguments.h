/* The GPU kernels, and the one struct that each takes. Shared by host and device. */
#pragma once

#include "gpu/geometry.h"
#include "ops/random/torch_plan.h"

#define GPU_RANDOM_KERNEL(X, formula, dtype) X(random, random_##formula##_##dtype)
#define GPU_TORCH_KERNEL(X, formula, dtype) X(torch_cuda, torch_##formula##_##dtype)
#define GPU_XORWOW_KERNEL(X, formula, dtype) X(xorwow, xorwow_##formula##_##dtype)

// clang-format off
#define GPU_RANDOM_KERNELS(X)                                                                      \
    X(random, rng_change)                                                                          \
    ISO_BLOCK_RECIPES(GPU_RANDOM_KERNEL, X)                                                       \
    X(xorwow, xorwow_seed)                                                                         \
    ISO_XORWOW_RECIPES(GPU_XORWOW_KERNEL, X)                                                       \
    ISO_TORCH_CUDA_RECIPES(GPU_TORCH_KERNEL, X)                                                    \
    X(torch_cuda, torch_any)                                                                       \
    X(twister, twister) X(twister, twister_jump)
// clang-format on

typedef struct gpu_rng_change_args {
    iso_rng_cell *cell;
    iso_rng_state *before; /* may be null */
    iso_rng_change change;
} gpu_rng_change_args;

enum { GPU_RANDOM_ITERATIONS = 16 };

/* The operand of a layout whose offset is a piece's number within its run. */
enum { GPU_RANDOM_PIECE = 2 };

/* A run is `run` elements with consecutive indices, which lie `stride` apart. */
typedef struct gpu_random_args {
    iso_random_plan plan;          /* its layout has an element for each piece of each run */
    const iso_rng_state *reserved; /* from rng_change; if null, the only block reserves */
    int64_t run, stride;
    uint32_t blocks;
    uint32_t iterations; /* GPU_RANDOM_ITERATIONS; for normals, a multiple of it */
    uint32_t team;       /* 1 or 32 */
    uint32_t aligned;    /* every run starts a block, is aligned to one, and has no gaps */
} gpu_random_args;

enum { GPU_TORCH_ITERATIONS = 16 };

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
