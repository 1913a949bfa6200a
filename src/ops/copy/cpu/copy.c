#include "cpu/kernels/map.h"
#include "ops/copy/backend.h"

static iso_status run(iso_stream *stream, const iso_map *map)
{
    (void)stream;
    PER_ISA(iso_cpu_map)(map, PER_ISA(iso_cpu_identity), NULL);
    return ISO_OK;
}

const iso_copy_backend PER_ISA(iso_copy_backend) = {run};
