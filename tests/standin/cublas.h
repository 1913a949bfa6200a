/* What cublas.c and cublas_lt.c share. */
#pragma once

#include "blas.h"

enum { STATUS_INVALID_VALUE = 7, STATUS_FAILED = 13, STATUS_NOT_SUPPORTED = 15 };

/* Fills in a gemm's types from cuBLAS's numbers. Gives false for ones that it refuses. */
bool standin_gemm_types(iso_blas_call *call, int a, int b, int c, int compute);
