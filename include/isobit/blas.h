/* BLAS on streams, run by the device's vendor library.
 *
 * The bits of these results depend on that library, so they may differ between
 * devices. Transposition, order and increments come from the views; a view that
 * the vendor cannot take is packed through scratch. TF32 is off. */
#ifndef ISOBIT_BLAS_H
#define ISOBIT_BLAS_H

#include <isobit/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A coefficient: real + i imag or, if `address` is set, the value of the
 * routine's dtype that lies there, on the stream's device, when the work runs. */
typedef struct iso_scalar {
    double real, imag;
    const void *address;
} iso_scalar;

static inline iso_scalar iso_real(double value)
{
    iso_scalar scalar = {value, 0, NULL};
    return scalar;
}

static inline iso_scalar iso_scalar_at(const void *address)
{
    iso_scalar scalar = {0, 0, address};
    return scalar;
}

/** Queues c = alpha a b + beta c, for float32 a (m, k), b (k, n) and c (m, n).
 *
 * With beta 0, c is not read. With k 0, c is only scaled. c may not overlap a or
 * b. Each extent is at most 2^31 - 1. */
ISO_API iso_status iso_blas_gemm(iso_stream *stream, const iso_tensor *c, const iso_tensor *a,
                                 const iso_tensor *b, iso_scalar alpha, iso_scalar beta);

/** Queues y = alpha a x + beta y, for a (m, k), x (k) and y (m), by gemm's rules. */
ISO_API iso_status iso_blas_gemv(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                                 const iso_tensor *x, iso_scalar alpha, iso_scalar beta);

/** The most scratch that iso_blas_gemm or iso_blas_gemv takes for these views.
 * `data` is not looked at. The vendor library's own memory is not counted. */
ISO_API iso_status iso_blas_gemm_workspace_size(iso_stream *stream, const iso_tensor *c,
                                                const iso_tensor *a, const iso_tensor *b,
                                                size_t *bytes);
ISO_API iso_status iso_blas_gemv_workspace_size(iso_stream *stream, const iso_tensor *y,
                                                const iso_tensor *a, const iso_tensor *x,
                                                size_t *bytes);

/** Loads the BLAS for a kind of device and gives its name and version, which
 * last until another table is registered. If it is missing, the status is
 * ISO_ERR_UNAVAILABLE and the message names what to install. */
ISO_API iso_status iso_blas_library(iso_device_kind kind, const char **description);

/* ---- A program's own BLAS ---- */

/** A checked product in BLAS's column-major terms. m and n are positive, and
 * every integer fits in 32 bits. */
typedef struct iso_gemm_call {
    iso_dtype dtype;
    int32_t scalars_on_device; /**< Whether alpha and beta point into GPU memory. */
    int32_t transpose_a, transpose_b;
    int64_t m, n, k, lda, ldb, ldc;
    const void *alpha, *a, *b, *beta;
    void *c;
} iso_gemm_call;

/** The same for a matrix stored as m by n. Extents and increments are positive. */
typedef struct iso_gemv_call {
    iso_dtype dtype;
    int32_t scalars_on_device;
    int32_t transpose;
    int64_t m, n, lda, incx, incy;
    const void *alpha, *a, *x, *beta;
    void *y;
} iso_gemv_call;

/** Routines that queue work on iso_stream_native(stream), with its GPU current.
 * They may not run operators on that stream. One that is NULL, or lies past
 * `size`, is left to the built-in library. */
typedef struct iso_blas_table {
    size_t size; /**< sizeof(iso_blas_table) */
    const char *name;
    void *context;
    iso_status (*gemm)(void *context, iso_stream *stream, const iso_gemm_call *call);
    iso_status (*gemv)(void *context, iso_stream *stream, const iso_gemv_call *call);
} iso_blas_table;

/** Sends later calls on devices of `kind` to `table`, which must outlive them.
 * NULL restores the built-in library. */
ISO_API iso_status iso_blas_register(iso_device_kind kind, const iso_blas_table *table);

#ifdef __cplusplus
}
#endif
#endif
