/* iso_stream_prepare, which is the one call that knows every family. */
#include "blas/library.h"
#include "gpu/level.h"
#include "ops/list.h"

#define EACH_LIST(X) ISO_FAMILIES(X) X(lookup) X(tensor_core) X(blas)
#define DECLARE(family) extern gpu_kernel *const iso_##family##_kernels[];
#define NAME(family) iso_##family##_kernels,

EACH_LIST(DECLARE)
static gpu_kernel *const *const lists[] = {EACH_LIST(NAME)};

iso_status iso_stream_prepare(iso_stream *stream)
{
    iso_begin(__func__);
    ISO_REQUIRE(stream);
    for (size_t i = 0; stream->device.kind != ISO_CPU && i < ISO_COUNT(lists); i++)
        ISO_TRY(iso_gpu_load_all(stream, lists[i]));
    return iso_blas_prepare(stream);
}
