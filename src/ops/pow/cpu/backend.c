#include "ops/pow/backend.h"

#include "ops/pow/cpu/formulas.h"

#define ROW(dtype) [ISO_##dtype] = PER_ISA(iso_cpu_pow_##dtype),
#define GRADIENT_ROW(dtype) [ISO_##dtype] = PER_ISA(iso_cpu_pow_gradient_##dtype),

static iso_status run(iso_stream *stream, const iso_map *map, const iso_exponent *exponent)
{
    (void)stream;
    static map_formula *const by_dtype[] = {ISO_FLOAT_DTYPES(ROW)};
    PER_ISA(iso_cpu_map)(map, by_dtype[map->dtype], exponent);
    return ISO_OK;
}

static iso_status gradient(iso_stream *stream, const iso_map *map, const iso_slope *slope)
{
    (void)stream;
    static map_formula *const by_dtype[] = {ISO_FLOAT_DTYPES(GRADIENT_ROW)};
    PER_ISA(iso_cpu_map)(map, by_dtype[map->dtype], slope);
    return ISO_OK;
}

const iso_pow_backend PER_ISA(iso_pow_backend) = {run, gradient};
