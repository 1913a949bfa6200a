/* What the CPU and the GPUs each do for a copy. */
#pragma once

#include "ops/backends.h"
#include "runtime/map.h"
#include "runtime/stream.h"

typedef struct iso_copy_backend {
    /* If the dtypes differ, both are real. */
    iso_status (*run)(iso_stream *stream, const iso_map *map);
} iso_copy_backend;

ISO_DECLARE_BACKENDS(iso_copy_backend);
