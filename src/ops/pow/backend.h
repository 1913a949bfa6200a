/* What the CPU and the GPUs each do for x^c. */
#pragma once

#include "ops/backends.h"
#include "ops/pow/plan.h"
#include "runtime/map.h"
#include "runtime/stream.h"

typedef struct iso_pow_backend {
    iso_status (*run)(iso_stream *stream, const iso_map *map, const iso_exponent *exponent);
    /* The inputs are x and d. */
    iso_status (*gradient)(iso_stream *stream, const iso_map *map, const iso_slope *slope);
} iso_pow_backend;

ISO_DECLARE_BACKENDS(iso_pow_backend);
