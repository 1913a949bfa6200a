/* The Map engine on a GPU: chooses between a formula's two kernels, and launches one. */
#pragma once

#include "gpu/launch.h"
#include "runtime/map.h"

/* A formula's kernels for one size of dtype, as MAP_KERNELS in gpu/kernels/map.h makes them. */
typedef struct gpu_map_kernels {
    gpu_kernel *vectors, *tiles;
    int most_inputs;
    bool is_long; /* only if the kernels have room for that: see gpu/kernels/map.h */
} gpu_map_kernels;

#define GPU_MAP_KERNEL_LIST(X, module, name)                                                       \
    X(module, name##_vectors, .waits = true) X(module, name##_tiles, .waits = true)
#define GPU_MAP_KERNELS(name, ...)                                                                 \
    {                                                                                              \
        &iso_kernel_##name##_vectors, &iso_kernel_##name##_tiles, .most_inputs = __VA_ARGS__       \
    }

/* The plan's dtypes are real. The formula gets a copy of the parameters, of up to 160 bytes.
 * Any more go to its kernels as gpu_map_more. */
iso_status iso_gpu_map(iso_stream *stream, const iso_map *map, const gpu_map_kernels *kernels,
                       const void *parameters, size_t parameter_bytes);

/* `length` steps of the map's slowest axis. */
iso_map iso_gpu_map_part(const iso_map *map, int64_t first, int64_t length);

/* Whether the views suit the kernel that moves vectors. Only that one can give a 16-bit formula of
 * several inputs a float32 one. That input must be broadcast along the fastest axis, and it fills
 * each word. */
bool iso_gpu_map_takes_vectors(const iso_map *map);
