/* What the CPU and the GPUs each do for index_add. */
#pragma once

#include "ops/backends.h"
#include "ops/index/plan.h"
#include "runtime/stream.h"

typedef struct iso_index_backend {
    size_t (*workspace)(const iso_index_plan *plan);
    /* Writes the plan's status. If the plan has none, it waits and fills in the fault instead. */
    iso_status (*run)(iso_stream *stream, const iso_index_plan *plan, iso_index_fault *fault);
} iso_index_backend;

ISO_DECLARE_BACKENDS(iso_index_backend);
