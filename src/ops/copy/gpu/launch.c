#include "gpu/map.h"
#include "ops/copy/backend.h"

#define KERNELS(X)                                                                                 \
    GPU_MAP_KERNEL_LIST(X, copy, copy_1)                                                           \
    GPU_MAP_KERNEL_LIST(X, copy, copy_2)                                                           \
    GPU_MAP_KERNEL_LIST(X, copy, copy_4) GPU_MAP_KERNEL_LIST(X, copy, copy_8)
GPU_DEFINE_KERNELS(copy, KERNELS);

static iso_status run(iso_stream *stream, const iso_map *given)
{
    static const gpu_map_kernels by_size[] = {[1] = GPU_MAP_KERNELS(copy_1, 1),
                                              [2] = GPU_MAP_KERNELS(copy_2, 1),
                                              [4] = GPU_MAP_KERNELS(copy_4, 1),
                                              [8] = GPU_MAP_KERNELS(copy_8, 1)};
    iso_map map = *given;
    if (iso_is_complex(map.dtype)) { /* which is aligned only to its parts */
        const int size = ((uintptr_t)map.layout.y | (uintptr_t)map.layout.x) % 8 ? 4 : 8;
        iso_layout_split(&map.layout, dtype_bytes(map.dtype) / size);
        map.dtype = map.dtypes[0] = map.dtypes[1] = iso_unsigned_of(size);
    }
    return iso_gpu_map(stream, &map, &by_size[dtype_bytes(map.dtype)], NULL, 0);
}

const iso_copy_backend iso_copy_backend_gpu = {run};
