/* What the CPU and the GPUs each do for a product. */
#pragma once

#include "ops/backends.h"
#include "ops/matmul/plan.h"
#include "runtime/stream.h"

typedef struct iso_matmul_backend {
    iso_status (*workspace)(const iso_stream *stream, const iso_matmul_plan *plan, size_t *bytes);
    iso_status (*run)(iso_stream *stream, const iso_matmul_plan *plan);
} iso_matmul_backend;

ISO_DECLARE_BACKENDS(iso_matmul_backend);
extern const iso_matmul_backend iso_matmul_tensor_core_gpu;
