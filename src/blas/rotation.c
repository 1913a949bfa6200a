#include "blas/rotation.h"

#include "lanes/host.h"

#include "blas/gpu/arguments.h"
#include "blas/rotation_formulas.h"
#include "gpu/launch.h"
#include "runtime/fpmode.h"

GPU_BLAS_KERNELS(GPU_DECLARE_KERNEL)

ISO_OPAQUE static void construct_on_host(const blas_rotation_args *args)
{
    construct_rotation(args);
}

iso_status iso_blas_construct_rotation(iso_stream *stream, const iso_blas_call *call)
{
    const blas_rotation_args args = {call->dtype,  call->a.data, call->b.data,
                                     call->c.data, call->result, call->alpha};
    if (call->scalars_on_device)
        return iso_gpu_launch(stream, &iso_kernel_rotation, 1, &args);
    ISO_TRY(stream->backend->stream_synchronize(stream)); /* a queued copy may bring the values */
    const iso_fpmode saved = iso_fpmode_standard();
    construct_on_host(&args);
    iso_fpmode_set(saved);
    return ISO_OK;
}
