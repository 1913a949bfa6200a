/* What the CPU and the GPUs each do for sample and topk. A plan has at least one row. */
#pragma once

#include "ops/backends.h"
#include "ops/sample/plan.h"
#include "runtime/stream.h"

typedef struct iso_sample_backend {
    size_t (*sample_workspace)(const iso_sample_plan *plan);
    iso_status (*sample)(iso_stream *stream, const iso_sample_plan *plan);
    size_t (*topk_workspace)(const iso_topk_plan *plan);
    iso_status (*topk)(iso_stream *stream, const iso_topk_plan *plan);
} iso_sample_backend;

ISO_DECLARE_BACKENDS(iso_sample_backend);
