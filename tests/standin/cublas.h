/* The stand-in's cuBLAS hands its calls to the CPU's BLAS, in the order of a stream. */
#pragma once

#include "blas/library.h"
#include "fibers.h"

enum { STATUS_INVALID_VALUE = 7, STATUS_FAILED = 13, STATUS_NOT_SUPPORTED = 15 };

/* Scalars on the host are read at once. The work first sleeps for `microseconds`. */
int standin_blas_submit(void *stream, const iso_blas_call *call, unsigned microseconds);

/* Fills in a gemm's types from cuBLAS's numbers. Gives false for ones that it refuses. */
bool standin_gemm_types(iso_blas_call *call, int a, int b, int c, int compute);
