#define REAL_BITS 32
#include "ops/attention/cpu/backward.h"
#include "ops/attention/cpu/entry.h"
#include "ops/attention/cpu/forward.h"

iso_status PER_ISA(iso_cpu_attention_f32)(iso_stream *stream,
                                          const iso_attention_backward_plan *plan, bool backward,
                                          size_t *bytes)
{
    return backward ? run_backward(stream, plan, bytes)
                    : run_forward(stream, &plan->forward, bytes);
}
