#include "ops/pow/backend.h"

#include "cpu/kernels/map.h"

#define DECLARE(dtype) map_formula PER_ISA(iso_cpu_pow_##dtype);
#define ROW(dtype) [ISO_##dtype] = PER_ISA(iso_cpu_pow_##dtype),

ISO_FLOAT_DTYPES(DECLARE)

static iso_status run(iso_stream *stream, const iso_map *map, const iso_exponent *exponent)
{
    (void)stream;
    static map_formula *const by_dtype[] = {ISO_FLOAT_DTYPES(ROW)};
    PER_ISA(iso_cpu_map)(map, by_dtype[map->dtype], exponent);
    return ISO_OK;
}

const iso_pow_backend PER_ISA(iso_pow_backend) = {run};
