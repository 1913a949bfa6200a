#include "blas/gpu/norm.h"

#include "blas/gpu/arguments.h"
#include "gpu/launch.h"
#include "gpu/memory.h"
#include "runtime/tensor.h"

GPU_BLAS_KERNELS(GPU_DECLARE_KERNEL)

iso_status iso_gpu_norm(iso_stream *stream, const iso_blas_call *call)
{
    uint32_t resident = 0;
    ISO_TRY(iso_gpu_load(stream, &iso_kernel_norm_squares, &resident));
    ISO_TRY(iso_gpu_load(stream, &iso_kernel_norm_finish, NULL));
    const uint32_t room = GPU_NORM_SCRATCH / sizeof(gpu_squares);
    const uint32_t parts = 1 + iso_is_complex(call->dtype);
    const gpu_norm_args args = {
        .result = call->scalars_on_device ? call->result : call->workspace,
        .sums = call->workspace,
        .x = call->a.data,
        .stride = call->a.leading * parts,
        .count = (uint32_t)call->n,
        .parts = parts,
        .real = iso_real_part(call->dtype),
        .blocks = gpu_blocks(call->n, GPU_NORM_PIECE, resident < room ? resident : room)};
    if (args.blocks)
        ISO_TRY(iso_gpu_launch(stream, &iso_kernel_norm_squares, args.blocks, &args));
    ISO_TRY(iso_gpu_launch(stream, &iso_kernel_norm_finish, 1, &args));
    if (call->scalars_on_device)
        return ISO_OK;
    ISO_TRY(iso_gpu_transfer(stream, call->result, args.result, iso_dtype_size(args.real)));
    return stream->backend->stream_synchronize(stream);
}
