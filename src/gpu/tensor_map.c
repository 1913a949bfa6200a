#include "gpu/tensor_map.h"

#include "gpu/cuda.h"
#include "gpu/device.h"

iso_status iso_gpu_tensor_map(iso_device device, const gpu_map_shape *shape, gpu_tensor_map *map)
{
    static const uint32_t steps[GPU_MAP_RANK] = {1, 1, 1, 1, 1};
    uint64_t sizes[GPU_MAP_RANK];
    uint64_t strides[GPU_MAP_RANK];
    for (int d = 0; d < shape->rank; d++) {
        sizes[d] = (uint64_t)shape->sizes[d];
        strides[d] =
            sizes[d] > 1 ? (uint64_t)(shape->strides[d] * shape->element_bytes) : GPU_MAP_ALIGNMENT;
    }
    const int swizzle = __builtin_ctz(shape->box[0] * (unsigned)shape->element_bytes / 16);
    return GPU_CALL(iso_gpu_device(device), encode_map, map,
                    shape->element_bytes == 2 ? CUDA_MAP_U16 : CUDA_MAP_U32, (uint32_t)shape->rank,
                    shape->data, sizes, strides + 1, shape->box, steps, 0, swizzle,
                    CUDA_PROMOTE_256, 0);
}
