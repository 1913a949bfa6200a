/* The GPU kernels, and the one struct that each takes. Shared by host and device. */
#pragma once

#include "gpu/map_args.h"
#include "ops/pow/plan.h"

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
