#include "gpu/map.h"
#include "gpu/map_args.h"
#include "ops/pow/backend.h"

#define KERNELS(X)                                                                                 \
    GPU_MAP_KERNEL_LIST(X, pow_f32, pow_F16)                                                       \
    GPU_MAP_KERNEL_LIST(X, pow_f32, pow_BF16)                                                      \
    GPU_MAP_KERNEL_LIST(X, pow_f32, pow_F32) GPU_MAP_KERNEL_LIST(X, pow_f64, pow_F64)
GPU_DEFINE_KERNELS(pow, KERNELS);

_Static_assert(sizeof(iso_exponent) <= sizeof((gpu_map_common){0}.parameters), "it must fit");

static iso_status run(iso_stream *stream, const iso_map *map, const iso_exponent *exponent)
{
#define ROW(dtype) [ISO_##dtype] = GPU_MAP_KERNELS(pow_##dtype, 1),
    static const gpu_map_kernels by_dtype[] = {ISO_FLOAT_DTYPES(ROW)};
    return iso_gpu_map(stream, map, &by_dtype[map->dtype], exponent, sizeof *exponent);
}

const iso_pow_backend iso_pow_backend_gpu = {run};
