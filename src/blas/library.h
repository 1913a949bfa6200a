/* Which BLAS runs a stream's calls: a program's own table, or the built-in one. */
#pragma once

#include <isobit/blas.h>

#include "runtime/stream.h"

/* A built-in library. `open` is called once; it gives NULL and the reason if it is missing. */
typedef struct iso_blas_vendor {
    const iso_blas_table *(*open)(char why[ISO_MESSAGE_BYTES]);
    /* These make and free stream->blas_handle, with the GPU current. They may be NULL. */
    iso_status (*attach)(iso_stream *stream);
    void (*detach)(iso_stream *stream);
} iso_blas_vendor;

extern const iso_blas_vendor iso_cblas, iso_cublas;

/* The table that has the routine at `offset`, ready for this stream, which is held. */
iso_status iso_blas_find(iso_stream *stream, size_t offset, const iso_blas_table **table);

/* These run a routine of that table, with the stream's device current. */
iso_status iso_blas_run_gemm(iso_stream *stream, const iso_blas_table *table,
                             const iso_gemm_call *call);
iso_status iso_blas_run_gemv(iso_stream *stream, const iso_blas_table *table,
                             const iso_gemv_call *call);

iso_status iso_blas_prepare(iso_stream *stream);
void iso_blas_close(iso_stream *stream);
