/* What the CPU and the GPUs each do for BLAS with isobit's own kernels. */
#pragma once

#include "blas/iamax_plan.h"
#include "ops/backends.h"
#include "runtime/stream.h"

typedef struct iso_blas_backend {
    iso_status (*iamax)(iso_stream *stream, const iso_iamax_plan *plan);
    /* Keeps the stream busy for a few hundred microseconds, while calls are queued to be timed.
     * NULL where calls run at once. */
    iso_status (*delay)(iso_stream *stream);
} iso_blas_backend;

ISO_DECLARE_BACKENDS(iso_blas_backend);
