/* Loads kernels on first use, and launches them. */
#pragma once

#include "gpu/device.h"
#include "gpu/geometry.h"
#include "runtime/sizes.h"

typedef struct gpu_kernel {
    const char *module; /* the base name of its .cu file */
    const char *name;
    struct gpu_loaded *_Atomic loaded; /* a record for each device that has it */

    uint32_t threads;        /* 0 for GPU_THREADS; only for the kernels that are NVIDIA's alone */
    uint32_t shared_bytes;   /* of dynamic shared memory, on NVIDIA's cards */
    bool has_large_clusters; /* of up to 16 blocks, on sm_90 */
    bool waits;              /* as kernels/early.h says, so a launch of few blocks starts early */
} gpu_kernel;

/* A family lists its kernels in a macro, as X(module, name) for each. These make an object
 * iso_kernel_##name for each, and the list that iso_stream_prepare loads. Further
 * fields may follow, as in X(module, name, .threads = 384). */
#define GPU_DECLARE_KERNEL(file, kernel, ...) extern gpu_kernel iso_kernel_##kernel;
#define GPU_DEFINE_KERNEL(file, kernel, ...)                                                       \
    gpu_kernel iso_kernel_##kernel = {.module = #file, .name = #kernel, __VA_ARGS__};
#define GPU_KERNEL_ENTRY(file, kernel, ...) &iso_kernel_##kernel,
#define GPU_DEFINE_KERNELS(family, KERNELS)                                                        \
    KERNELS(GPU_DEFINE_KERNEL)                                                                     \
    gpu_kernel *const iso_##family##_kernels[] = {KERNELS(GPU_KERNEL_ENTRY) NULL}

/* Loads a kernel and gives how many of its blocks the device runs at once. A call
 * that launches twice loads first, so that it cannot fail between the two. */
iso_status iso_gpu_load(iso_stream *stream, gpu_kernel *kernel, uint32_t *resident);

/* One launch takes only so many blocks, and a tensor may need more. There are two ways round that.
 *
 * A kernel may step through its work by the number of blocks. It gets a block for each piece, up to
 * the limit, from iso_gpu_grid. The driver refuses more. */
uint32_t iso_gpu_grid(const iso_stream *stream, int64_t count, int64_t piece);
iso_status iso_gpu_launch(iso_stream *stream, gpu_kernel *kernel, uint32_t blocks,
                          const void *args);

/* Or a kernel adds a field of its arguments, *first, to its block's number. It is then launched as
 * often as it takes. */
iso_status iso_gpu_launch_all(iso_stream *stream, gpu_kernel *kernel, int64_t blocks,
                              const void *args, int64_t *first);

/* For a kernel of *_nvidia.cu: fewer warps and less dynamic shared memory than its own figures. */
iso_status iso_gpu_launch_sized(iso_stream *stream, gpu_kernel *kernel, uint32_t blocks,
                                uint32_t threads, uint32_t shared_bytes, const void *args);

/* For sm_90. Each `cluster` blocks in a row, up to GPU_MOST_CLUSTER, run at once and can reach each
 * other's shared memory. `blocks` is a multiple of that. A launch may take fewer threads and less
 * dynamic shared memory than the kernel's own figures. */
enum { GPU_MOST_CLUSTER = 8 };

typedef struct gpu_cluster_launch {
    uint32_t blocks, cluster, shared_bytes;
    uint32_t threads; /* 0 for the kernel's own */
    bool early; /* It may start before the stream's last kernel ends: see wait_for_earlier_kernels.
                 */
} gpu_cluster_launch;

iso_status iso_gpu_launch_clusters(iso_stream *stream, gpu_kernel *kernel, gpu_cluster_launch shape,
                                   const void *args);

/* Loads a kernel, and gives how many of its blocks run at once in such clusters. */
iso_status iso_gpu_load_clusters(iso_stream *stream, gpu_kernel *kernel, uint32_t cluster,
                                 uint32_t *resident);

/* A block for each piece, but no more than `most`. */
static inline uint32_t gpu_blocks(int64_t count, int64_t piece, uint32_t most)
{
    return (uint32_t)min_i64(ceil_div(count, piece), most);
}
