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
    X(random, random_retried_U32, .shared_bytes = GPU_RETRIED_BYTES)                               \
    X(random, random_retried_U64, .shared_bytes = GPU_RETRIED_BYTES)                               \
    X(random_boxes, random_boxes_1) X(random_boxes, random_boxes_2)                                \
    X(random_boxes, random_boxes_4) X(random_boxes, random_boxes_8)                                \
    X(random_columns, random_columns_4) X(random_columns, random_columns_8)                        \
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

/* A divisor, and 2^63 over it, rounded up. */
typedef struct gpu_radix {
    uint64_t inverse;
    uint32_t size;
} gpu_radix;

ISO_INLINE gpu_radix gpu_radix_of(int64_t size)
{
    const gpu_radix radix = {(uint64_t)(INT64_MAX / size) + 1, (uint32_t)size};
    return radix;
}

#define GPU_RECIPE(X, formula, dtype) GPU_RECIPE_##formula##_##dtype,
typedef enum gpu_recipe { ISO_BLOCK_RECIPES(GPU_RECIPE, ) } gpu_recipe;

/* ---- Runs: see random.cu ---- */

/* A warp draws so many blocks before it stores any that wait in shared memory. */
enum { GPU_BATCH_BLOCKS = 256 };

/* Likewise for integers with many retries, except on AMD's cards, which have less shared memory. A
 * block takes 16 bytes, and 2 more in a list. */
enum { GPU_RETRIED_BLOCKS = 512, GPU_RETRIED_BYTES = GPU_THREADS / 32 * GPU_RETRIED_BLOCKS * 18 };

/* A run is `run` elements that have consecutive indices and lie side by side. */
typedef struct gpu_random_args {
    iso_random_plan plan;          /* its layout's first axis has strides of 0 */
    const iso_rng_state *reserved; /* from rng_change; if null, the only block reserves */
    int64_t run;
    gpu_radix digits[ISO_MAX_DIMS]; /* of a warp's number: its piece, and then its run's place */
    uint32_t piece; /* a piece's blocks, in whole batches. A run's last takes all that is left */
    uint32_t warps, blocks;
} gpu_random_args;

/* ---- Columns: see random_columns.cu ---- */

enum { GPU_COLUMN_BLOCKS = 16 }; /* in a thread's piece */

/* A column is `length` elements that have consecutive indices and lie `step` apart. */
typedef struct gpu_column_args {
    iso_random_plan plan; /* its layout counts the pieces, in the order of y's memory */
    const iso_rng_state *reserved;
    int64_t length, step;
    gpu_radix digits[ISO_MAX_DIMS];
    uint32_t along; /* the axis of one column's pieces */
    gpu_recipe recipe;
    uint32_t stride; /* between the counters of neighbouring blocks */
    uint32_t blocks;
} gpu_column_args;

/* ---- Boxes: see random_boxes.cu ---- */

/* A line's first and last blocks may reach GPU_BOX_MARGIN slots past its ends. */
enum { GPU_BOX_BYTES = 44 << 10, GPU_BOX_MARGIN = 3 };

typedef struct gpu_box_axis {
    gpu_radix radix;
    int64_t stride; /* in the indices for a draw, and in y for a store */
    uint32_t slots; /* in shared memory */
} gpu_box_axis;

/* Sees a box as lines of `length` values, each of which `mates` threads take in turns. The axes
 * number the threads' starts, and axis `shared` tells the mates apart. */
typedef struct gpu_box_walk {
    uint32_t starts, ndim, shared, mates, length;
    gpu_box_axis axes[ISO_MAX_DIMS + 1];
} gpu_box_walk;

/* All boxes have the same extents. So the last along an axis may overlap the one before, and store
 * some of the same values. */
typedef struct gpu_box_args {
    /* Its layout counts the boxes. An axis has the last box's start as its size. */
    iso_random_plan plan;
    const iso_rng_state *reserved;
    gpu_radix boxes[ISO_MAX_DIMS];
    uint32_t extents[ISO_MAX_DIMS];
    gpu_box_walk draw; /* its lines have consecutive indices */
    gpu_box_walk store;
    gpu_recipe recipe;
    uint32_t stride; /* between the counters of neighbouring blocks */
    uint32_t blocks;
} gpu_box_args;

/* ---- The other engines ---- */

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
