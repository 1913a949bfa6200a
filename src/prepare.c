/* iso_stream_prepare, which is the one call that knows every family. */
#include "blas/library.h"
#include "gpu/level.h"
#include "ops/list.h"

#include <string.h>

#define EACH_LIST(X) ISO_FAMILIES(X) X(tensor_core) X(blas)
#define DECLARE(family) extern gpu_kernel *const iso_##family##_kernels[];
#define NAME(family) iso_##family##_kernels,

EACH_LIST(DECLARE)
static gpu_kernel *const *const lists[] = {EACH_LIST(NAME)};

static iso_status load_kernels(iso_stream *stream)
{
    gpu_level level = GPU_PORTABLE;
    ISO_TRY(iso_gpu_level(stream->device, &level));
    for (size_t i = 0; i < ISO_COUNT(lists); i++)
        for (gpu_kernel *const *kernel = lists[i]; *kernel; kernel++)
            if (iso_gpu_level_of(*kernel) <= level &&
                (stream->device.kind == ISO_CUDA || !strstr((*kernel)->module, "_nvidia")))
                ISO_TRY(iso_gpu_load(stream, *kernel, NULL));
    return ISO_OK;
}

iso_status iso_stream_prepare(iso_stream *stream)
{
    iso_begin(__func__);
    ISO_REQUIRE(stream);
    if (stream->device.kind != ISO_CPU)
        ISO_TRY(load_kernels(stream));
    return iso_blas_prepare(stream);
}
