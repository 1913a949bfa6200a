#include "gpu/map.h"
#include "ops/elementwise/backend.h"

#define KERNELS(X)                                                                                 \
    GPU_MAP_KERNEL_LIST(X, elementwise_f16, elementwise_F16)                                       \
    GPU_MAP_KERNEL_LIST(X, elementwise_bf16, elementwise_BF16)                                     \
    GPU_MAP_KERNEL_LIST(X, elementwise_f32, elementwise_F32)                                       \
    GPU_MAP_KERNEL_LIST(X, elementwise_f64, elementwise_F64)                                       \
    GPU_MAP_KERNEL_LIST(X, rounded, rounded_F16)                                                   \
    GPU_MAP_KERNEL_LIST(X, rounded, rounded_BF16)                                                  \
    GPU_MAP_KERNEL_LIST(X, rounded, rounded_F32)                                                   \
    GPU_MAP_KERNEL_LIST(X, rounded_f64, rounded_F64)
GPU_DEFINE_KERNELS(elementwise, KERNELS);

static iso_status run(iso_stream *stream, const iso_map *map, const iso_elementwise_plan *plan)
{
#define FORMULAS(dtype) [ISO_##dtype] = GPU_MAP_KERNELS(elementwise_##dtype, ISO_MAX_INPUTS),
#define ROUNDED(dtype) [ISO_##dtype] = GPU_MAP_KERNELS(rounded_##dtype, 1, .is_long = true),
#define SET(name, inputs) [FUNCTION_##name] = true,
    static const gpu_map_kernels formulas[] = {ISO_FLOAT_DTYPES(FORMULAS)};
    static const gpu_map_kernels rounded[] = {ISO_FLOAT_DTYPES(ROUNDED)};
    static const bool has_formula[FUNCTION_COUNT] = {ISO_FORMULAS(SET)};
    static const bool has_f32_formula[FUNCTION_COUNT] = {ISO_FORMULAS(SET) ISO_ACTIVATIONS(SET)};
    const bool by_formula = (map->dtype == ISO_F32 ? has_f32_formula : has_formula)[plan->function];
    const gpu_map_kernels *by_dtype = by_formula ? formulas : rounded;
    return iso_gpu_map(stream, map, &by_dtype[map->dtype], plan, sizeof *plan);
}

const iso_elementwise_backend iso_elementwise_backend_gpu = {run};
