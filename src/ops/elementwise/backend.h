/* What the CPU and the GPUs each do for an elementwise function. */
#pragma once

#include "ops/backends.h"
#include "ops/elementwise/plan.h"
#include "runtime/map.h"
#include "runtime/stream.h"

typedef struct iso_elementwise_backend {
    iso_status (*run)(iso_stream *stream, const iso_map *map, const iso_elementwise_plan *plan);
} iso_elementwise_backend;

ISO_DECLARE_BACKENDS(iso_elementwise_backend);
