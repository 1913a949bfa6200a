/* A product in the tensor-core order, between its plan and its launch. */
#pragma once

#include "gpu/level.h"
#include "ops/matmul/gpu/tensor_core/arguments.h"

#define GPU_WGMMA_ENTRY(X, width, adds_parts)                                                      \
    X(matmul_sm90, matmul_wgmma_##width##_##adds_parts, .threads = GPU_WGMMA_THREADS,              \
      .shared_bytes = GPU_WGMMA_SHARED_BYTES)

/* A copy of a or b in scratch, in a layout that the kernels can fetch. */
typedef struct gpu_packing {
    iso_tensor to, from;
    size_t bytes; /* 0 if none is needed */
} gpu_packing;

/* Makes `args` describe the copy, if the operand needs one. Its data is then left to the caller. */
gpu_packing iso_matmul_plan_packing(iso_device device, gpu_tensor_args *args, int operand);

/* Whether the kernels of sm_90 can run a product whose operands are packed. */
bool iso_matmul_fits_wgmma(const gpu_tensor_args *args);

/* Chooses the tiles, the clusters and the kernel, and whether that adds up the parts itself. Sets
 * *bytes to the scratch for args->levels. */
iso_status iso_matmul_plan_wgmma(iso_stream *stream, gpu_wgmma_args *args, gpu_kernel **kernel,
                                 size_t *bytes);

/* Once all addresses are known. */
iso_status iso_matmul_launch_wgmma(iso_stream *stream, gpu_wgmma_args *args, gpu_kernel *kernel);

/* No fewer than the product's tiles. Groups of rows may each end in a tile that is not full. */
static inline int64_t gpu_tensor_tiles(const gpu_tensor_args *args, int64_t height, int64_t width)
{
    const iso_matmul_plan *plan = &args->plan;
    const int64_t down = ceil_div(plan->a.size, height);
    return (plan->groups.cut == MATMUL_CUTS_ROWS ? down + plan->batch.count
                                                 : down * plan->batch.count) *
           ceil_div(plan->b.size, width) * args->pieces;
}
