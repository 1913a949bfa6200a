#include "gpu/rows.h"
#include "ops/reduce/backend.h"

#define DEFINE(name, lanes, resident) GPU_DEFINE_KERNEL(reduce_##lanes, reduce_##name##_##lanes)
#define ENTRY(name, lanes, resident) &iso_kernel_reduce_##name##_##lanes,
#define STEPS(name, lanes, resident) &name##_steps,

REDUCE_OPERATORS(DEFINE)
gpu_kernel *const iso_reduce_kernels[] = {REDUCE_OPERATORS(ENTRY) NULL};
static const iso_row_steps *const steps[] = {REDUCE_OPERATORS(STEPS)};

static size_t workspace(const iso_stream *stream, const iso_rows *plan, iso_reducer reducer)
{
    return iso_gpu_rows_workspace(stream, plan, steps[reducer]);
}

static iso_status run(const iso_hold *hold, const iso_rows *plan, iso_reducer reducer)
{
    return iso_gpu_rows(hold, plan, steps[reducer], iso_reduce_kernels[reducer]);
}

const iso_reduce_backend iso_reduce_backend_gpu = {workspace, run};
