#include "ops/elementwise/backend.h"

#include "cpu/kernels/map.h"

#define DECLARE(dtype) extern map_formula *const PER_ISA(iso_cpu_functions_##dtype)[];
#define ROW(dtype) [ISO_##dtype] = PER_ISA(iso_cpu_functions_##dtype),

ISO_FLOAT_DTYPES(DECLARE)

static iso_status run(iso_stream *stream, const iso_map *map, const iso_elementwise_plan *plan)
{
    (void)stream;
    static map_formula *const *const by_dtype[] = {ISO_FLOAT_DTYPES(ROW)};
    PER_ISA(iso_cpu_map)(map, by_dtype[map->dtype][plan->function], plan);
    return ISO_OK;
}

const iso_elementwise_backend PER_ISA(iso_elementwise_backend) = {run};
