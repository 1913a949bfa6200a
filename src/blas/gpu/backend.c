/* The GPUs' side of blas/backend.h, and the list of their kernels. */
#include "blas/backend.h"
#include "blas/gpu/arguments.h"
#include "gpu/launch.h"
#include "gpu/memory.h"

GPU_DEFINE_KERNELS(blas, GPU_BLAS_KERNELS);

static iso_status search(iso_stream *stream, gpu_iamax_args *args)
{
    uint32_t resident = 0;
    ISO_TRY(iso_gpu_load(stream, &iso_kernel_iamax_search, &resident));
    ISO_TRY(iso_gpu_load(stream, &iso_kernel_iamax_finish, NULL));
    const uint32_t room = ISO_IAMAX_SCRATCH / sizeof(gpu_candidate);
    args->blocks = gpu_blocks(args->plan.count, GPU_IAMAX_PIECE, resident < room ? resident : room);
    int64_t *result = args->plan.result;
    if (args->plan.result_on_host)
        args->plan.result = &args->candidates->index;
    if (args->blocks)
        ISO_TRY(iso_gpu_launch(stream, &iso_kernel_iamax_search, args->blocks, args));
    if (args->blocks != 1)
        ISO_TRY(iso_gpu_launch(stream, &iso_kernel_iamax_finish, 1, args));
    if (!args->plan.result_on_host)
        return ISO_OK;
    ISO_TRY(iso_gpu_transfer(stream, result, args->plan.result, sizeof *result));
    return stream->backend->stream_synchronize(stream);
}

static iso_status iamax(iso_stream *stream, const iso_iamax_plan *plan)
{
    iso_hold hold;
    ISO_TRY(iso_hold_begin(&hold, stream, ISO_IAMAX_SCRATCH));
    gpu_iamax_args args = {*plan, hold.scratch, 0};
    return iso_hold_end(&hold, search(stream, &args));
}

static iso_status delay(iso_stream *stream)
{
    const gpu_delay_args args = {.naps = 8192};
    return iso_gpu_launch(stream, &iso_kernel_delay, 1, &args);
}

const iso_blas_backend iso_blas_backend_gpu = {iamax, delay};
