#include "gpu/lookup.h"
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
    const gpu_map_kernels *kernels = &by_dtype[map->dtype];
    /* A root or a quotient keeps up with memory, unless it must also transpose. */
    const iso_pow_method method = exponent->f32.method;
    const bool only_multiplies = method <= POW_SQUARE || method == POW_CUBE || method == POW_FOURTH;
    const bool is_long = map->layout.ndim > 1 ? !only_multiplies : method >= POW_NEAR;
    if (iso_is_half(map->dtype) && is_long)
        return iso_gpu_map_or_look_up(stream, map, kernels, exponent, sizeof *exponent, 1 << 17);
    return iso_gpu_map(stream, map, kernels, exponent, sizeof *exponent);
}

static iso_status gradient(iso_stream *stream, const iso_map *map, const iso_slope *slope)
{
#define GRADIENT_ROW(dtype) [ISO_##dtype] = GPU_MAP_KERNELS(pow_gradient_##dtype, 2),
    static const gpu_map_kernels by_dtype[] = {ISO_FLOAT_DTYPES(GRADIENT_ROW)};
    return iso_gpu_map(stream, map, &by_dtype[map->dtype], slope, sizeof *slope);
}

const iso_pow_backend iso_pow_backend_gpu = {run, gradient};
