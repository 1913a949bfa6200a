/* Runs a product on a GPU. */
#include "ops/matmul/backend.h"
#include "ops/matmul/gpu/choice.h"
#include "ops/matmul/gpu/gather.h"

#define KERNELS(X) FMA_KERNELS(X) GATHER_KERNELS(X)

GPU_DEFINE_KERNELS(matmul, KERNELS);

static iso_status workspace(const iso_stream *stream, const iso_matmul_plan *plan, size_t *bytes)
{
    iso_matmul_choice choice;
    ISO_TRY(iso_matmul_choose(&choice, stream->device, plan));
    *bytes = choice.scratch;
    return ISO_OK;
}

static iso_status launch(iso_stream *stream, iso_matmul_choice *choice)
{
    gpu_matmul_args *args = &choice->args;
    if (args->sums)
        ISO_TRY(iso_matmul_load_gather(stream, &args->plan));
    ISO_TRY(iso_gpu_launch_all(stream, choice->kernel, choice->blocks, args, &args->first));
    if (!args->sums)
        return ISO_OK;
    return iso_matmul_gather(stream, &args->plan, args->sums, args->pieces,
                             args->piece_depth == MATMUL_RUN);
}

static iso_status run(iso_stream *stream, const iso_matmul_plan *plan)
{
    iso_matmul_choice choice;
    ISO_TRY(iso_matmul_choose(&choice, stream->device, plan));
    iso_hold hold;
    ISO_TRY(iso_hold_begin(&hold, stream, choice.scratch));
    choice.args.sums = hold.scratch;
    return iso_hold_end(&hold, launch(stream, &choice));
}

const iso_matmul_backend iso_matmul_backend_gpu = {workspace, run};
