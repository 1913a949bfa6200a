/* What rocblas.c and rocblas_gemm.c share. */
#pragma once

#include "blas.h"

#include <stdatomic.h>

enum {
    INVALID_BLAS_HANDLE = 1,
    NOT_IMPLEMENTED = 2,
    INVALID_POINTER = 3,
    INVALID_SIZE = 4,
    MEMORY_ERROR = 5,
    INTERNAL_ERROR = 6,
    PERF_DEGRADED = 7,
    QUERY_MISMATCH = 8,
    SIZE_INCREASED = 9,
    SIZE_UNCHANGED = 10,
    INVALID_ARGUMENT = 11
};

typedef struct handle {
    void *stream;
    int device, scalars_on_device, atomics;
    atomic_int users;
    bool querying, lent; /* the workspace is the caller's */
    void *workspace;
    size_t workspace_bytes, queried_bytes;
} handle;

/* Fills in the call's options and extents, and checks those and the handle. */
int standin_rocblas_decode(iso_blas_call *call, const handle *h, const arguments *v);

/* Checks the pointers, and queues the call. */
int standin_rocblas_submit(handle *h, const iso_blas_call *call, unsigned microseconds);
