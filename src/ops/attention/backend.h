/* What the CPU and the GPUs each do for attention. */
#pragma once

#include "ops/attention/plan.h"
#include "ops/backends.h"
#include "runtime/stream.h"

/* In a plan for a workspace, each `data` that is present has one made-up address. The answer must
 * serve data of any alignment. */
typedef struct iso_attention_backend {
    iso_status (*workspace)(const iso_stream *stream, const iso_attention_plan *plan,
                            size_t *bytes);
    iso_status (*run)(iso_stream *stream, const iso_attention_plan *plan);
    iso_status (*backward_workspace)(const iso_stream *stream,
                                     const iso_attention_backward_plan *plan, size_t *bytes);
    iso_status (*backward)(iso_stream *stream, const iso_attention_backward_plan *plan);
} iso_attention_backend;

ISO_DECLARE_BACKENDS(iso_attention_backend);
