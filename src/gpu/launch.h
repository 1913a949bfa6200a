/* Loads kernels on first use, and launches them. */
#pragma once

#include "gpu/arguments.h"
#include "gpu/device.h"
#include "runtime/sizes.h"

typedef enum gpu_kernel {
#define X(module, name) KERNEL_##name,
    GPU_KERNELS(X)
#undef X
        KERNEL_COUNT
} gpu_kernel;

/* HIP keeps blocks * threads below 2^32. */
enum { GPU_MAX_BLOCKS = (1 << 24) - 1 };

iso_status iso_gpu_load_all(iso_stream *stream);

/* Loads a kernel and gives how many of its blocks the device runs at once. A call
 * that launches twice loads first, so that it cannot fail between the two. */
iso_status iso_gpu_load(iso_stream *stream, gpu_kernel kernel, uint32_t *resident);

iso_status iso_gpu_launch(iso_stream *stream, gpu_kernel kernel, uint32_t blocks, const void *args);

/* A block for each piece, but no more than `most`. */
static inline uint32_t gpu_blocks(int64_t count, int64_t piece, uint32_t most)
{
    return (uint32_t)min_i64(ceil_div(count, piece), most);
}
