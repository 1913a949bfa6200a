#include "gpu/map.h"
#include "gpu/map_args.h"
#include "ops/pow/backend.h"

// clang-format off
#define KERNELS(X)                                                                                 \
    GPU_MAP_KERNEL_LIST(X, pow_f32, pow_F16)                                                       \
    GPU_MAP_KERNEL_LIST(X, pow_f32, pow_BF16)                                                      \
    GPU_MAP_KERNEL_LIST(X, pow_f32, pow_F32) GPU_MAP_KERNEL_LIST(X, pow_f64, pow_F64) \
    GPU_MAP_KERNEL_LIST(X, pow_gradient_f32, pow_gradient_F16) \
    GPU_MAP_KERNEL_LIST(X, pow_gradient_f32, pow_gradient_BF16) \
    GPU_MAP_KERNEL_LIST(X, pow_gradient_f32, pow_gradient_F32) \
    GPU_MAP_KERNEL_LIST(X, pow_gradient_f64, pow_gradient_F64)
// clang-format on

GPU_DEFINE_KERNELS(pow, KERNELS);

_Static_assert(sizeof(iso_exponent) == sizeof((gpu_map_common){0}.parameters) &&
                   sizeof(iso_slope_rest) <= sizeof(gpu_map_more),
               "an exponent must fill the parameters, and the rest of a slope must fit after them");

static iso_status run(iso_stream *stream, const iso_map *map, const iso_exponent *exponent)
{
#define ROW(dtype) [ISO_##dtype] = GPU_MAP_KERNELS(pow_##dtype, 1),
    static const gpu_map_kernels by_dtype[] = {ISO_FLOAT_DTYPES(ROW)};
    return iso_gpu_map(stream, map, &by_dtype[map->dtype], exponent, sizeof *exponent);
}

static iso_status gradient(iso_stream *stream, const iso_map *map, const iso_slope *slope)
{
#define GRADIENT_ROW(dtype) [ISO_##dtype] = GPU_MAP_KERNELS(pow_gradient_##dtype, 2),
    static const gpu_map_kernels by_dtype[] = {ISO_FLOAT_DTYPES(GRADIENT_ROW)};
    return iso_gpu_map(stream, map, &by_dtype[map->dtype], slope, sizeof *slope);
}

const iso_pow_backend iso_pow_backend_gpu = {run, gradient};
