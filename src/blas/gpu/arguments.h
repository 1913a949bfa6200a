/* The GPU kernels, and the one struct that each takes. Shared by host and device.
 * rotation_formulas.h and scaling.h have the structs of the kernels that share code with the CPU.
 */
#pragma once

#include "blas/iamax_plan.h"
#include "gpu/geometry.h"

// clang-format off
#define GPU_BLAS_KERNELS(X)                                                                        \
    X(iamax, iamax_search) X(iamax, iamax_finish)                                          \
    X(norm, norm_squares) X(norm, norm_finish)                                                     \
    X(rotation, rotation)                                                                          \
    X(scaling, save_output) X(scaling, scale_output) X(scaling, real_axpy)                         \
    X(delay, delay)
// clang-format on

typedef struct gpu_delay_args {
    uint32_t naps;
} gpu_delay_args;

/* ---- iamax and iamin ---- */

enum { GPU_IAMAX_PIECE = 8 * GPU_THREADS };

typedef struct gpu_candidate {
    int64_t rank, index;
} gpu_candidate;

typedef struct gpu_iamax_args {
    iso_iamax_plan plan; /* of fewer than 2^31 elements */
    gpu_candidate *candidates;
    uint32_t blocks;
} gpu_iamax_args;

/* ---- nrm2: see norm.cu ---- */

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
