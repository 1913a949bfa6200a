/* Chooses the kernel for a product in the fma order, and cuts the product into its tasks. */
#pragma once

#include "gpu/launch.h"
#include "ops/matmul/gpu/arguments.h"

// clang-format off
#define NARROW_KERNEL(dtype, rows, columns, X)                                                     \
    X(matmul_narrow, matmul_##rows##x##columns##_##dtype, .shared_bytes = GPU_NARROW_SHARED)
#define WIDE_KERNEL(type, rows, columns, X) X(matmul, matmul_##rows##x##columns##_##type)
#define DOTS_KERNELS(type, X)                                                                      \
    X(matmul_dots, matmul_dots_##type) X(matmul_dots, matmul_shallow_##type)
#define FMA_KERNELS(X)                                                                             \
    DOTS_KERNELS(halves, X) DOTS_KERNELS(F32, X) DOTS_KERNELS(F64, X)                              \
    GPU_WIDE_TILES(WIDE_KERNEL, X)                                                                 \
    X(matmul_f64_sm90, matmul_large_F64, .shared_bytes = GPU_LARGE_SHARED)                         \
    GPU_NARROW_TILES(NARROW_KERNEL, X)
// clang-format on

typedef struct iso_matmul_choice {
    gpu_matmul_args args;
    gpu_kernel *kernel;
    int64_t blocks;
    size_t scratch;
} iso_matmul_choice;

iso_status iso_matmul_choose(iso_matmul_choice *choice, iso_device device,
                             const iso_matmul_plan *plan);
