/* The GPU kernels of draw_plan.h, and the one struct that each takes. Shared by host and device. */
#pragma once

#include "gpu/geometry.h"
#include "ops/random/draw_plan.h"

/* R(X, distribution, bits of its random integers) */
// clang-format off
#define GPU_FLOAT_DRAWS(R, X, bits)                                                                \
    R(X, UNIFORM, bits) R(X, NORMAL, bits) R(X, EXPONENTIAL, bits) R(X, LOGNORMAL, bits)           \
    R(X, GAMMA, bits) R(X, BETA, bits) R(X, INTEGERS, bits)
#define GPU_DRAWS_32(R, X) GPU_FLOAT_DRAWS(R, X, 32) R(X, BERNOULLI, 32) R(X, PERMUTATION, 32)
#define GPU_DRAWS_64(R, X)                                                                         \
    GPU_FLOAT_DRAWS(R, X, 64) R(X, POISSON, 64) R(X, BINOMIAL, 64) R(X, CHOICE, 64)                \
    R(X, TRUNCATED_NORMAL, 64)

#define GPU_DRAW_KERNEL(X, dist, bits) X(draw_##bits, draw_##dist##_##bits)
#define GPU_DRAW_KERNELS(X)                                                                        \
    GPU_DRAWS_32(GPU_DRAW_KERNEL, X) GPU_DRAWS_64(GPU_DRAW_KERNEL, X)                              \
    X(shuffle, sum_weights) X(shuffle, shuffle)
// clang-format on

/* Whether a thread makes all the values of a block at once. Otherwise it makes one at a time. */
#define GPU_DRAWS_BLOCKS(dist)                                                                     \
    (!ISO_OWNS_POSITION(dist) && (dist) != ISO_DIST_INTEGERS && (dist) != ISO_DIST_TRUNCATED_NORMAL)

#define GPU_PLAIN_NUMBERS(dist) ((dist) == ISO_DIST_EXPONENTIAL || (dist) == ISO_DIST_LOGNORMAL)

/* The iterations of such a plain draw are a multiple of this. */
enum { GPU_PLAIN_BLOCKS = 4 };

/* A run is `run` elements along the layout's fastest axis, which have consecutive indices. It is
 * cut into pieces, and a team of threads takes each. */
typedef struct gpu_draw_args {
    iso_draw_plan plan;
    const iso_rng_state *reserved; /* from rng_change; if null, the only block reserves */
    int64_t run, pieces, threads;
    uint32_t blocks, iterations;
    uint32_t team;    /* 1 or 32 */
    uint32_t aligned; /* every run starts a block, is aligned to one, and has no gaps */
    /* An aligned draw with teams of 32 may be plain. For GPU_PLAIN_NUMBERS, its parameters are then
     * numbers, and its values are positive. Otherwise its output has no 16-bit type, and each
     * parameter is a number that the working dtype holds, or an aligned array of that dtype. */
    uint32_t plain;
} gpu_draw_args;

/* A short row takes one thread. A row of one tile takes only the last step. */
typedef enum gpu_weights_step {
    WEIGHTS_SHORT,
    WEIGHTS_GREATEST,
    WEIGHTS_TOTALS,
    WEIGHTS_SUMS
} gpu_weights_step;

typedef struct gpu_weights_args {
    iso_weights_plan plan;
    int64_t first; /* block */
    int64_t share; /* a thread's weights */
    uint32_t tiles;
    gpu_weights_step step;
} gpu_weights_args;

typedef enum gpu_shuffle_step {
    SHUFFLE_LINK,
    SHUFFLE_COUNT,
    SHUFFLE_DEAL,
    SHUFFLE_SORT,
    SHUFFLE_WRITE
} gpu_shuffle_step;

typedef struct gpu_shuffle_args {
    iso_shuffle_plan plan;
    const iso_rng_state *reserved;
    int64_t first; /* block */
    int64_t threads;
    gpu_shuffle_step step;
} gpu_shuffle_args;
