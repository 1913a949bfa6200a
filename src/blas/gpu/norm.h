/* An nrm2 that scales, for a GPU whose BLAS does not. */
#pragma once

#include <isobit/blas_table.h>

#include "blas/iamax_plan.h"

enum { GPU_NORM_SCRATCH = ISO_IAMAX_SCRATCH }; /* which iso_blas_workspace_size allows for */

/* The stream is held, and the scratch is at call->workspace. */
iso_status iso_gpu_norm(iso_stream *stream, const iso_blas_call *call);
