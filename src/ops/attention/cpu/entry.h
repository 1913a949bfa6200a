/* The CPU kernels of attention, which are compiled once for each type of the work. */
#pragma once

#include "cpu/kernels/kernel.h"
#include "ops/attention/backend.h"

/* Each runs the forward plan of `plan`, or all of it, in one type of the work. With `bytes`, it
 * only sets that to the size of its scratch. */
typedef iso_status iso_cpu_attention(iso_stream *stream, const iso_attention_backward_plan *plan,
                                     bool backward, size_t *bytes);
iso_cpu_attention PER_ISA(iso_cpu_attention_f32), PER_ISA(iso_cpu_attention_f64);
