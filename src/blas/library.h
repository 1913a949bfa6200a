/* Which BLAS runs a stream's calls: a program's own table, or the built-in one. */
#pragma once

#include <isobit/blas_table.h>

#include "runtime/stream.h"
#include "runtime/tensor.h"

/* A built-in library. All but `open` and `workspace` run with the stream held, and those that
 * call the library with its GPU current. */
typedef struct iso_blas_vendor {
    /* Not called again once it has succeeded. Gives the library's name, or NULL and the reason that
     * it is missing. */
    const char *(*open)(char why[ISO_MESSAGE_BYTES]);
    iso_status (*run)(iso_stream *stream, const iso_blas_call *call);

    bool unscaled_nrm2; /* so isobit's kernel runs in its place */
    bool needs_guard;   /* see iso_blas_needs_guard */

    /* The rest may be NULL. */
    /* The bytes that a gemm needs at call->workspace. Its arrays have no data yet. */
    size_t (*workspace)(const iso_blas_call *call);
    /* These make and free stream->library_handle. */
    iso_status (*attach)(iso_stream *stream);
    iso_status (*detach)(iso_stream *stream);
    /* Fails for a call that `run` would refuse. */
    iso_status (*admit)(iso_stream *stream, const iso_blas_call *call);
    /* Lists up to `*count` for a gemm, without the default. */
    iso_status (*algorithms)(iso_stream *stream, const iso_blas_call *call,
                             iso_gemm_algorithm *list, size_t *count);
} iso_blas_vendor;

extern const iso_blas_vendor iso_cblas, iso_cublas, iso_rocblas;

/* Fails if there is no library at all for the stream's device. */
iso_status iso_blas_check_library(const iso_stream *stream);

size_t iso_blas_library_workspace(const iso_stream *stream, const iso_blas_call *call);

/* These three need the stream held. The first is for a job that writes before it dispatches. */
iso_status iso_blas_admit(iso_stream *stream, const iso_blas_call *call);
iso_status iso_blas_dispatch(iso_stream *stream, const iso_blas_call *call);
iso_status iso_blas_list(iso_stream *stream, const iso_blas_call *call, iso_gemm_algorithm *list,
                         size_t *count);

/* Conjugates complex values that have no gaps, by scaling their imaginary parts. The stream is
 * held. */
iso_status iso_blas_conjugate(iso_stream *stream, void *data, iso_dtype dtype, int64_t count);

/* Whether the stream's library may read its inputs when an alpha on the device is 0. */
bool iso_blas_needs_guard(const iso_stream *stream);

/* Whether a program has registered a table for the stream's kind of device. */
bool iso_blas_has_table(const iso_stream *stream);

/* The name of the library in use, after iso_blas_check_library. */
const char *iso_blas_description(iso_device_kind kind);

iso_status iso_blas_prepare(iso_stream *stream);

/* Only gemm takes these. */
static inline bool blas_is_narrow(iso_dtype dtype) { return iso_is_half(dtype) || dtype == ISO_I8; }

/* float32, float64, complex64 and complex128, which every routine takes. */
static inline bool blas_is_standard(iso_dtype dtype)
{
    return iso_real_part(dtype) == ISO_F32 || iso_real_part(dtype) == ISO_F64;
}

/* The dtype of a gemm's alpha and beta. */
static inline iso_dtype blas_scalar_dtype(const iso_blas_call *call)
{
    const bool half = iso_is_half(call->c_dtype);
    return half && call->compute != ISO_COMPUTE_F16 ? ISO_F32 : call->c_dtype;
}
