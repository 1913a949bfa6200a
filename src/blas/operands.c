#include "blas/operands.h"

#include "ops/copy.h"
#include "runtime/fpmode.h"
#include "runtime/tensor.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { PART_ALIGNMENT = 16 };

iso_status iso_blas_check_view(const iso_stream *stream, const char *name, const iso_tensor *view,
                               int ndim)
{
    ISO_TRY(iso_check_view(stream, name, view));
    ISO_TRY(iso_check_dtype(name, view, ISO_F32));
    if (view->ndim != ndim)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "%s has shape %s; it must be a %s", name,
                        iso_shape_text(view).text, ndim == 1 ? "vector" : "matrix");
    if (view->shape[0] > INT32_MAX || view->shape[ndim - 1] > INT32_MAX)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "%s has shape %s; a BLAS takes extents up to %d", name,
                        iso_shape_text(view).text, INT32_MAX);
    return ISO_OK;
}

/* The leading dimension of a matrix whose `inner` axis has no gaps; 0 if there is none. */
static int64_t leading_dimension(const iso_tensor *view, int inner)
{
    const int outer = 1 - inner;
    const int64_t least = view->shape[inner] ? view->shape[inner] : 1;
    if (!iso_element_count(view))
        return least;
    if (view->shape[inner] > 1 && view->strides[inner] != 1)
        return 0;
    const int64_t leading = view->shape[outer] > 1 ? view->strides[outer] : least;
    return leading >= least && leading <= INT32_MAX ? leading : 0;
}

/* Older libraries index a vector with 32 bits, so its whole span must fit them. */
static int64_t increment(const iso_tensor *view)
{
    if (view->shape[0] <= 1)
        return 1;
    return view->strides[0] > 0 && view->strides[0] <= INT32_MAX / view->shape[0] ? view->strides[0]
                                                                                  : 0;
}

static void describe(blas_operand *operand)
{
    const iso_tensor *view = &operand->view;
    operand->leading = view->ndim == 1 ? increment(view) : leading_dimension(view, 0);
    operand->row_major = view->ndim == 2 && !operand->leading;
    if (operand->row_major)
        operand->leading = leading_dimension(view, 1);
}

blas_operand iso_blas_operand(const iso_tensor *view, bool is_output)
{
    blas_operand operand = {.given = view, .is_output = is_output, .view = *view};
    describe(&operand);
    operand.packed = !operand.leading;
    if (operand.packed) {
        operand.view = iso_tensor_dense(NULL, view->device, view->dtype, view->ndim, view->shape);
        describe(&operand);
    }
    return operand;
}

static size_t packed_bytes(const blas_operand *operand)
{
    const size_t bytes =
        (size_t)iso_element_count(operand->given) * iso_dtype_size(operand->given->dtype);
    return operand->packed ? (bytes + PART_ALIGNMENT - 1) / PART_ALIGNMENT * PART_ALIGNMENT : 0;
}

size_t iso_blas_scratch_bytes(const blas_operand *operands, int count, bool with_scalar)
{
    size_t bytes = with_scalar ? PART_ALIGNMENT : 0;
    for (int i = 0; i < count; i++)
        bytes += packed_bytes(&operands[i]);
    return bytes;
}

ISO_OPAQUE static iso_status convert(const char *name, const iso_scalar *scalar, float *value)
{
    if ((uintptr_t)scalar->address % sizeof(float))
        return ISO_FAIL(ISO_ERR_ARGUMENT, "%s is unaligned: it is at %p", name, scalar->address);
    if (scalar->address)
        return ISO_OK;
    if (scalar->imag != 0 || (isfinite(scalar->real) && fabs(scalar->real) > FLT_MAX))
        return ISO_FAIL(ISO_ERR_ARGUMENT, "%s is %g%+gi, which float32 cannot hold", name,
                        scalar->real, scalar->imag);
    *value = (float)scalar->real;
    return ISO_OK;
}

iso_status iso_blas_scalars(const iso_stream *stream, iso_scalar alpha, iso_scalar beta,
                            blas_scalars *scalars)
{
    *scalars = (blas_scalars){.alpha = alpha.address ? alpha.address : &scalars->host[0],
                              .beta = beta.address ? beta.address : &scalars->host[1],
                              .on_device = stream->device.kind != ISO_CPU &&
                                           (alpha.address || beta.address)};
    const iso_fpmode saved = iso_fpmode_standard();
    iso_status status = convert("alpha", &alpha, &scalars->host[0]);
    if (status == ISO_OK)
        status = convert("beta", &beta, &scalars->host[1]);
    iso_fpmode_set(saved);
    return status;
}

bool iso_blas_scalars_are_split(const blas_scalars *scalars)
{
    return scalars->on_device &&
           (scalars->alpha == &scalars->host[0] || scalars->beta == &scalars->host[1]);
}

iso_status iso_blas_pack(const iso_hold *hold, blas_operand *operands, int count,
                         blas_scalars *scalars)
{
    char *room = hold->scratch;
    const bool reads_output = scalars->beta != &scalars->host[1] || scalars->host[1] != 0;
    if (iso_blas_scalars_are_split(scalars)) {
        const void **lone = scalars->alpha == &scalars->host[0] ? &scalars->alpha : &scalars->beta;
        uint32_t bits = 0;
        memcpy(&bits, *lone, sizeof bits);
        ISO_TRY(hold->stream->backend->fill(hold->stream, room, bits, 1));
        *lone = room;
        room += PART_ALIGNMENT;
    }
    for (blas_operand *operand = operands; operand < operands + count; operand++) {
        if (!operand->packed)
            continue;
        operand->view.data = room;
        room += packed_bytes(operand);
        if (!operand->is_output || reads_output)
            ISO_TRY(iso_copy_views(hold->stream, &operand->view, operand->given));
    }
    return ISO_OK;
}

iso_status iso_blas_unpack(iso_stream *stream, const blas_operand *output)
{
    return output->packed ? iso_copy_views(stream, output->given, &output->view) : ISO_OK;
}
