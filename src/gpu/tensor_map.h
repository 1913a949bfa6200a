/* Describes an array to sm_90's tensor memory accelerator (TMA), which copies boxes of it to and
 * from shared memory. What lies outside the array is read as zeros, and is not written. */
#pragma once

#include <isobit/runtime.h>

#include <stdbool.h>

enum { GPU_MAP_RANK = 5, GPU_MAP_ALIGNMENT = 16 };

/* CUtensorMap. A kernel takes it within its arguments. */
typedef struct __attribute__((aligned(128))) gpu_tensor_map {
    uint64_t opaque[16];
} gpu_tensor_map;

/* Axis 0 has no gaps. `data` and the other strides are multiples of GPU_MAP_ALIGNMENT bytes, and no
 * stride is negative. A row of the box, along axis 0, has 32, 64 or 128 bytes. Shared memory is
 * swizzled by that width, so a box starts there at a multiple of eight rows' bytes. */
typedef struct gpu_map_shape {
    const void *data;
    int element_bytes; /* 2 or 4 */
    int rank;
    int64_t sizes[GPU_MAP_RANK];   /* from 1 to 2^31 */
    int64_t strides[GPU_MAP_RANK]; /* in elements; any, where the size is 1 */
    uint32_t box[GPU_MAP_RANK];    /* from 1 to 256 */
} gpu_map_shape;

#ifndef __cplusplus
iso_status iso_gpu_tensor_map(iso_device device, const gpu_map_shape *shape, gpu_tensor_map *map);
#endif
