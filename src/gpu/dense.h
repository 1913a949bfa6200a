/* Plans and launches the Rows engine's dense kernels. */
#pragma once

#include "gpu/rows.h"

typedef struct gpu_dense {
    gpu_dense_args args;
    uint32_t threads, shared_bytes;
    bool may_skip;        /* blocks may find nothing to do in pass 1 */
    size_t scratch_bytes; /* for GPU_DENSE_IN_SCRATCH */
} gpu_dense;

/* Gives false if the plan needs the general kernel. */
bool iso_gpu_plan_dense(gpu_dense *dense, const iso_stream *stream, const iso_rows *plan,
                        const iso_row_steps *steps);

iso_status iso_gpu_dense(iso_stream *stream, const gpu_row_kernels *kernels, const gpu_dense *dense,
                         void *scratch);
