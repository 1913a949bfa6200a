#include "gpu/lookup.h"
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

/* From so many values for each multiprocessor, in units of 2^17, a lookup is quicker on an H200:
 * in float16, and in bfloat16. The functions that have 0 keep up with memory. */
static const uint8_t least_to_look_up[FUNCTION_COUNT][2] = {
    [FUNCTION_expm1] = {1, 0},    [FUNCTION_log] = {1, 0},  [FUNCTION_log2] = {1, 0},
    [FUNCTION_log1p] = {1, 4},    [FUNCTION_sin] = {1, 0},  [FUNCTION_cos] = {1, 0},
    [FUNCTION_tanh] = {1, 0},     [FUNCTION_erf] = {1, 0},  [FUNCTION_sigmoid] = {4, 0},
    [FUNCTION_softplus] = {1, 1}, [FUNCTION_gelu] = {1, 2}, [FUNCTION_gelu_tanh] = {1, 2},
};

/* 16-bit arrays can also be moved as they are beside float32 inputs that are broadcast along the
 * fastest axis, such as a scale for each channel. The formula treats those as scalars. */
static void keep_halves(iso_map *map, iso_elementwise_plan *plan)
{
    iso_map halves = *map;
    halves.dtype = map->dtypes[0];
    uint32_t is_wide = 0;
    for (int k = 1; k < map->layout.operands; k++) {
        if (map->dtypes[k] == halves.dtype)
            continue;
        if (map->dtypes[k] != ISO_F32 || map->on_cpu[k] || map->layout.dims[0].strides[k])
            return;
        is_wide |= 1U << (k - 1);
    }
    if (iso_gpu_map_takes_vectors(&halves)) {
        *map = halves;
        plan->is_scalar = plan->is_wide = is_wide;
    }
}

static iso_status launch(iso_stream *stream, const iso_map *map, const iso_elementwise_plan *plan)
{
#define FORMULAS(dtype) [ISO_##dtype] = GPU_MAP_KERNELS(elementwise_##dtype, ISO_MAX_INPUTS),
#define ROUNDED(dtype) [ISO_##dtype] = GPU_MAP_KERNELS(rounded_##dtype, 1, .is_long = true),
#define SET(name, inputs) [FUNCTION_##name] = true,
    static const gpu_map_kernels formulas[] = {ISO_FLOAT_DTYPES(FORMULAS)};
    static const gpu_map_kernels rounded[] = {ISO_FLOAT_DTYPES(ROUNDED)};
    static const bool has_formula[FUNCTION_COUNT] = {ISO_FORMULAS(SET)};
    static const bool has_f32_formula[FUNCTION_COUNT] = {ISO_FORMULAS(SET) ISO_ACTIVATIONS(SET)};
    const bool by_formula = (map->dtype == ISO_F32 ? has_f32_formula : has_formula)[plan->function];
    gpu_map_kernels kernels = (by_formula ? formulas : rounded)[map->dtype];
    kernels.is_long |= plan->function == FUNCTION_gelu;
    const int64_t least = least_to_look_up[plan->function][map->dtype == ISO_BF16];
    if (iso_is_half(map->dtype) && least)
        return iso_gpu_map_or_look_up(stream, map, &kernels, plan, sizeof *plan, least << 17);
    return iso_gpu_map(stream, map, &kernels, plan, sizeof *plan);
}

static iso_status run(iso_stream *stream, const iso_map *given, const iso_elementwise_plan *planned)
{
    if (given->dtype != ISO_F32 || !iso_is_half(given->dtypes[0]) || given->layout.operands == 2)
        return launch(stream, given, planned);
    iso_map map = *given;
    iso_elementwise_plan plan = *planned;
    keep_halves(&map, &plan);
    return launch(stream, &map, &plan);
}

const iso_elementwise_backend iso_elementwise_backend_gpu = {run};
