/* What the CPU and the GPUs each do for a reduction. */
#pragma once

#include "ops/backends.h"
#include "ops/reduce/steps.h"
#include "runtime/stream.h"

#define REDUCE_NUMBER(name, lanes, resident) REDUCE_##name##_##lanes,
typedef enum iso_reducer { REDUCE_OPERATORS(REDUCE_NUMBER) } iso_reducer;

typedef struct iso_reduce_backend {
    size_t (*workspace)(const iso_stream *stream, const iso_rows *plan, iso_reducer reducer);
    iso_status (*run)(const iso_hold *hold, const iso_rows *plan, iso_reducer reducer);
} iso_reduce_backend;

ISO_DECLARE_BACKENDS(iso_reduce_backend);
