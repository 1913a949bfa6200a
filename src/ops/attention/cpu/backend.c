#include "ops/attention/cpu/entry.h"

static iso_cpu_attention *kernel_for(const iso_attention_plan *plan)
{
    return plan->q.dtype == ISO_F64 ? PER_ISA(iso_cpu_attention_f64)
                                    : PER_ISA(iso_cpu_attention_f32);
}

static iso_status workspace(const iso_stream *stream, const iso_attention_plan *plan, size_t *bytes)
{
    (void)stream;
    return kernel_for(plan)(NULL, &(iso_attention_backward_plan){.forward = *plan}, false, bytes);
}

static iso_status run(iso_stream *stream, const iso_attention_plan *plan)
{
    return kernel_for(plan)(stream, &(iso_attention_backward_plan){.forward = *plan}, false, NULL);
}

static iso_status backward_workspace(const iso_stream *stream,
                                     const iso_attention_backward_plan *plan, size_t *bytes)
{
    (void)stream;
    return kernel_for(&plan->forward)(NULL, plan, true, bytes);
}

static iso_status backward(iso_stream *stream, const iso_attention_backward_plan *plan)
{
    return kernel_for(&plan->forward)(stream, plan, true, NULL);
}

const iso_attention_backend PER_ISA(iso_attention_backend) = {workspace, run, backward_workspace,
                                                              backward};
