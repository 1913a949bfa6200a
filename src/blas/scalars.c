/* Brings alpha and beta to the type and the place where a library reads them. */
#include "blas/job.h"

#include "lanes/host.h"
#include "math/floats.h"
#include "math/float_format.h"
#include "runtime/fpmode.h"

#include <string.h>

static bool holds(iso_dtype dtype, double value)
{
    if (dtype == ISO_I32)
        return value >= INT32_MIN && value <= INT32_MAX && value == trunc(value);
    const double most = format_of(dtype).max;
    return fabs(value) <= most || !isfinite(value) || fabs(round_nearest(dtype, value)) <= most;
}

ISO_OPAQUE static bool convert(blas_scalar *to, const iso_scalar *from)
{
    const iso_dtype part = iso_real_part(to->dtype);
    if (!holds(part, from->real) ||
        (iso_is_complex(to->dtype) ? !holds(part, from->imag) : from->imag != 0))
        return false;
    if (part == ISO_F64)
        memcpy(to->value, (const double[]){from->real, from->imag}, 2 * sizeof(double));
    else if (part == ISO_F32)
        memcpy(to->value, (const float[]){(float)from->real, (float)from->imag}, 2 * sizeof(float));
    else
        to->value[0] =
            part == ISO_I32 ? (uint32_t)(int32_t)from->real : half_pack(part, (float)from->real, 0);
    return true;
}

iso_status iso_blas_add_scalar(blas_job *job, int index, const char *name, iso_scalar scalar,
                               iso_dtype dtype)
{
    blas_scalar *to = &job->scalars[index];
    *to = (blas_scalar){.dtype = dtype};
    if (!scalar.address) {
        const iso_fpmode saved = iso_fpmode_standard();
        const bool converted = convert(to, &scalar);
        iso_fpmode_set(saved);
        return converted ? ISO_OK
                         : ISO_FAIL(ISO_ERR_ARGUMENT, "%s is %g%+gi, which %s cannot hold", name,
                                    scalar.real, scalar.imag, iso_dtype_name(dtype));
    }
    if (scalar.dtype != dtype)
        return ISO_FAIL(ISO_ERR_DTYPE, "%s is %s; on the device, it must be %s", name,
                        iso_dtype_name(scalar.dtype) ? iso_dtype_name(scalar.dtype) : "of no dtype",
                        iso_dtype_name(dtype));
    if ((uintptr_t)scalar.address % iso_dtype_size(iso_real_part(dtype)))
        return ISO_FAIL(ISO_ERR_ARGUMENT, "%s is unaligned: it is at %p", name, scalar.address);
    if (job->stream->device.kind == ISO_CPU)
        memcpy(to->value, scalar.address, iso_dtype_size(dtype));
    else
        to->address = scalar.address;
    return ISO_OK;
}

iso_status iso_blas_add_alpha_beta(blas_job *job, iso_scalar alpha, iso_scalar beta,
                                   iso_dtype dtype)
{
    ISO_TRY(iso_blas_add_scalar(job, 0, "alpha", alpha, dtype));
    return iso_blas_add_scalar(job, 1, "beta", beta, dtype);
}

static bool any_on_device(const blas_job *job)
{
    return job->scalars[0].address || job->scalars[1].address;
}

static bool moves(const blas_job *job, const blas_scalar *scalar)
{
    return any_on_device(job) && scalar->dtype &&
           (!scalar->address || job->conjugates_scalars ||
            (uintptr_t)scalar->address % iso_dtype_size(scalar->dtype));
}

bool iso_blas_scalars_need_room(const blas_job *job)
{
    return moves(job, &job->scalars[0]) || moves(job, &job->scalars[1]);
}

static iso_status move_to(iso_stream *stream, const blas_scalar *scalar, char *room,
                          bool conjugates)
{
    const size_t size = iso_dtype_size(scalar->dtype);
    for (size_t at = 0; !scalar->address && at < size; at += 4)
        ISO_TRY(stream->backend->fill(stream, room + at, scalar->value[at / 4], 1));
    if (scalar->address)
        ISO_TRY(stream->backend->transfer(stream, room, scalar->address, size));
    return scalar->address && conjugates ? iso_blas_conjugate(stream, room, scalar->dtype, 1)
                                         : ISO_OK;
}

iso_status iso_blas_place_scalars(blas_job *job, char *room)
{
    const void **places[] = {&job->call.alpha, &job->call.beta};
    job->call.scalars_on_device |= any_on_device(job);
    for (size_t i = 0; i < 2 && job->scalars[i].dtype; i++) {
        blas_scalar *scalar = &job->scalars[i];
        if (job->conjugates_scalars)
            scalar->value[iso_dtype_size(scalar->dtype) / 4 - 1] ^= F32_SIGN;
        *places[i] = scalar->address ? scalar->address : scalar->value;
        if (moves(job, scalar)) {
            *places[i] = room + i * sizeof scalar->value;
            ISO_TRY(move_to(job->stream, scalar, room + i * sizeof scalar->value,
                            job->conjugates_scalars));
        }
    }
    return ISO_OK;
}
