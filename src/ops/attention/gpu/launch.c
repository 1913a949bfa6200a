#include "ops/attention/backend.h"

#include "gpu/launch.h"

#define MISSING ISO_FAIL(ISO_ERR_UNSUPPORTED, "attention has no kernels for this device yet")

static iso_status workspace(const iso_stream *stream, const iso_attention_plan *plan, size_t *bytes)
{
    (void)stream, (void)plan, (void)bytes;
    return MISSING;
}

static iso_status run(iso_stream *stream, const iso_attention_plan *plan)
{
    return workspace(stream, plan, NULL);
}

static iso_status backward_workspace(const iso_stream *stream,
                                     const iso_attention_backward_plan *plan, size_t *bytes)
{
    return workspace(stream, &plan->forward, bytes);
}

static iso_status backward(iso_stream *stream, const iso_attention_backward_plan *plan)
{
    return run(stream, &plan->forward);
}

const iso_attention_backend iso_attention_backend_gpu = {workspace, run, backward_workspace,
                                                         backward};
gpu_kernel *const iso_attention_kernels[] = {NULL};
