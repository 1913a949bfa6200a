/* The Rows engine on a GPU. gpu/kernels/rows.h makes an operator's kernels. */
#pragma once

#include "gpu/dense_args.h"
#include "gpu/launch.h"

/* Keeps its arguments if these lanes have dense kernels. */
#define GPU_IF_DENSE_f32(...) __VA_ARGS__
#define GPU_IF_DENSE_u32(...) __VA_ARGS__
#define GPU_IF_DENSE_f64(...)
#define GPU_IF_DENSE_u64(...)

typedef struct gpu_row_kernels {
    gpu_kernel *general;
    gpu_kernel *staged, *direct; /* the dense ones; null for lanes of 64 bits */
} gpu_row_kernels;

/* Does what could fail before a launch, for a call that has other launches first. */
iso_status iso_gpu_load_rows(iso_stream *stream, const gpu_row_kernels *kernels);

size_t iso_gpu_rows_workspace(const iso_stream *stream, const iso_rows *plan,
                              const iso_row_steps *steps);

/* The stream is held, with that much scratch. */
iso_status iso_gpu_rows(iso_stream *stream, const iso_rows *plan, const iso_row_steps *steps,
                        const gpu_row_kernels *kernels, void *scratch);
