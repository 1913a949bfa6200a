#pragma once

#include "blas/job.h"

/* Plans a gemm, but for its scalars. The job points into the options. */
iso_status iso_blas_plan_gemm(blas_job *job, iso_stream *stream, const iso_tensor *c,
                              const iso_tensor *a, const iso_tensor *b,
                              const iso_gemm_options *options);

/* Lists up to `*count` algorithms for it, the default first. */
iso_status iso_blas_list_gemm(const blas_job *job, iso_gemm_algorithm *list, size_t *count);
