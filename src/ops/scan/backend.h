/* What the CPU and the GPUs each do for a cumsum. */
#pragma once

#include "ops/backends.h"
#include "ops/scan/plan.h"
#include "runtime/stream.h"

typedef struct iso_scan_backend {
    iso_status (*workspace)(const iso_scan_plan *plan, size_t *bytes);
    iso_status (*run)(iso_stream *stream, const iso_scan_plan *plan);
} iso_scan_backend;

ISO_DECLARE_BACKENDS(iso_scan_backend);
