/* The stand-in's rocBLAS. It also refuses what the real one would get wrong in silence: scalars on
 * the wrong side, another device's handle or memory, atomics, and two threads on one handle. */
#include "rocblas.h"

#include "queue.h"
#include "rocblas_names.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

enum { WORKSPACE = 1024 };

static const arguments absent = {
    .op_a = 111, .op_b = 111, .uplo = 121, .diag = 131, .side = 141, .lda = 1, .ldb = 1, .ldc = 1};

int standin_rocblas_decode(iso_blas_call *call, const handle *h, const arguments *v)
{
    static const blas_codes codes = {{111, 112, 113}, {121, 122}, {131, 132}, {141, 142}};
    if (h->device != standin_current_device || h->atomics)
        return INVALID_BLAS_HANDLE;
    call->scalars_on_device = h->scalars_on_device;
    if (!standin_blas_decode(call, &codes, v))
        return INVALID_ARGUMENT;
    const bool hermitian = call->routine == ISO_BLAS_HERK || call->routine == ISO_BLAS_HER2K;
    const bool symmetric = call->routine == ISO_BLAS_SYRK || call->routine == ISO_BLAS_SYR2K;
    if ((hermitian && call->op_a == 1) ||
        (symmetric && call->op_a == 2 && iso_is_complex(call->dtype)))
        return INVALID_ARGUMENT;
    return standin_blas_sizes_fit(call) ? 0 : INVALID_SIZE;
}

static bool lies_on(int device, const void *address)
{
    return !address || standin_owner(address) == device;
}

static bool pointers_fit(const handle *h, const iso_blas_call *call)
{
    const int scalars = h->scalars_on_device ? h->device : NO_DEVICE;
    return lies_on(scalars, call->alpha) && lies_on(scalars, call->beta) &&
           lies_on(scalars, call->result) &&
           lies_on(call->routine == ISO_BLAS_ROTM ? scalars : h->device, call->a.data) &&
           lies_on(h->device, call->b.data) && lies_on(h->device, call->c.data);
}

/* A handle's own workspace is made when it is first needed. */
static int use_workspace(handle *h)
{
    if (!h->workspace && !standin_allocate(&h->workspace, WORKSPACE))
        h->workspace_bytes = WORKSPACE;
    if (h->workspace_bytes < WORKSPACE)
        return MEMORY_ERROR;
    standin_blas_use(h->stream, h->workspace, WORKSPACE);
    return 0;
}

/* rocBLAS sums the squares as they are, in the vector's own type. */
static void unscaled_norm(const void *data)
{
    const iso_blas_call *call = data;
    const int parts = 1 + iso_is_complex(call->dtype);
    const bool is_f32 = iso_real_part(call->dtype) == ISO_F32;
    double sum = 0;
    for (int64_t i = 0; i < call->n * parts; i++) {
        const int64_t at = i / parts * call->a.leading * parts + i % parts;
        const double x = is_f32 ? ((float *)call->a.data)[at] : ((double *)call->a.data)[at];
        sum = is_f32 ? (float)(sum + x * x) : sum + x * x;
    }
    if (is_f32)
        *(float *)call->result = sqrtf((float)sum);
    else
        *(double *)call->result = sqrt(sum);
}

static int queue(const handle *h, const iso_blas_call *call, unsigned microseconds)
{
    if (call->routine != ISO_BLAS_NRM2)
        return standin_blas_submit(h->stream, call, microseconds, SKIPS_INPUTS);
    const int code = standin_submit(h->stream, unscaled_norm, call, sizeof *call);
    return code || h->scalars_on_device ? code : standin_wait(h->stream);
}

static int submit_alone(handle *h, const iso_blas_call *call, unsigned microseconds)
{
    const bool needs_workspace = call->routine <= ISO_BLAS_DOTC;
    if (h->querying) {
        h->queried_bytes = needs_workspace ? WORKSPACE : 0;
        return needs_workspace ? SIZE_INCREASED : SIZE_UNCHANGED;
    }
    if (!pointers_fit(h, call))
        return INVALID_POINTER;
    /* Level 3 copies its scalars to the host. */
    if (call->routine >= ISO_BLAS_GEMM && h->scalars_on_device && standin_wait(h->stream))
        return INTERNAL_ERROR;
    if (needs_workspace && use_workspace(h))
        return MEMORY_ERROR;
    if (queue(h, call, microseconds))
        return INTERNAL_ERROR;
    return call->routine == ISO_BLAS_TRSM ? PERF_DEGRADED : 0;
}

int standin_rocblas_submit(handle *h, const iso_blas_call *call, unsigned microseconds)
{
    const bool alone = !h->users++;
    if (call->routine == ISO_BLAS_DOTU) /* gives the tests' other threads a chance to collide */
        sched_yield();
    const int code = alone ? submit_alone(h, call, microseconds) : INVALID_BLAS_HANDLE;
    h->users--;
    return code;
}

static int routine(handle *h, const char *name, iso_blas_routine which, iso_dtype dtype,
                   const arguments *v)
{
    MAY_FAIL(name);
    iso_blas_call call = {.routine = which, .dtype = dtype};
    const bool slow = which == ISO_BLAS_GEMM && v->m == SLOW_ROWS;
    const int code = standin_rocblas_decode(&call, h, v);
    return code ? code : standin_rocblas_submit(h, &call, slow ? SLOW_MICROSECONDS : 0);
}

#define SYMBOL ROCBLAS_NAME
DEFINE_ROUTINES

STANDIN_API int rocblas_get_version_string(char *text, size_t size)
{
    MAY_FAIL(__func__);
    return snprintf(text, size, "0.0.0.stand-in") < (int)size ? 0 : INVALID_SIZE;
}

STANDIN_API const char *rocblas_status_to_string(int code)
{
    static const char *const names[] = {[INVALID_BLAS_HANDLE] = "rocblas_status_invalid_handle",
                                        [NOT_IMPLEMENTED] = "rocblas_status_not_implemented",
                                        [INVALID_POINTER] = "rocblas_status_invalid_pointer",
                                        [INVALID_SIZE] = "rocblas_status_invalid_size",
                                        [MEMORY_ERROR] = "rocblas_status_memory_error",
                                        [INVALID_ARGUMENT] = "rocblas_status_invalid_value"};
    return code <= INVALID_ARGUMENT && names[code] ? names[code] : "rocblas_status_internal_error";
}

STANDIN_API int rocblas_create_handle(handle **result)
{
    MAY_FAIL(__func__);
    if (standin_any_capture()) { /* hipBLASLt calls hipMemset, which HIP then refuses in any mode */
        fputs("stand-in: rocblas_create_handle during a capture ends the process\n", stderr);
        exit(EXIT_FAILURE);
    }
    standin_blas_open();
    *result = standin_new(sizeof **result);
    (*result)->device = standin_current_device;
    (*result)->atomics = 1;
    return 0;
}

static void lend(handle *h, void *data, size_t bytes)
{
    if (h->workspace && !h->lent)
        standin_release(h->workspace);
    h->lent = data && bytes;
    h->workspace = h->lent ? data : NULL;
    h->workspace_bytes = h->lent ? bytes : 0;
}

STANDIN_API int rocblas_destroy_handle(handle *h)
{
    lend(h, NULL, 0);
    standin_delete(h);
    return standin_fault(__func__);
}

STANDIN_API int rocblas_set_workspace(handle *h, void *data, size_t bytes)
{
    MAY_FAIL(__func__);
    lend(h, data, bytes);
    return lies_on(h->device, data) && !standin_check_unsafe_call() ? 0 : INTERNAL_ERROR;
}

STANDIN_API int rocblas_start_device_memory_size_query(handle *h)
{
    MAY_FAIL(__func__);
    if (h->querying)
        return QUERY_MISMATCH;
    h->querying = true;
    h->queried_bytes = 0;
    return 0;
}

STANDIN_API int rocblas_stop_device_memory_size_query(handle *h, size_t *bytes)
{
    if (!h->querying)
        return QUERY_MISMATCH;
    h->querying = false;
    *bytes = h->queried_bytes;
    return standin_fault(__func__);
}

STANDIN_API int rocblas_set_stream(handle *h, void *native)
{
    MAY_FAIL(__func__);
    h->stream = native;
    return standin_check_stream(native) ? INVALID_ARGUMENT : 0;
}

STANDIN_API int rocblas_set_pointer_mode(handle *h, int mode)
{
    MAY_FAIL(__func__);
    h->scalars_on_device = mode;
    return h->users ? INVALID_BLAS_HANDLE : mode & ~1 ? INVALID_ARGUMENT : 0;
}

STANDIN_API int rocblas_set_atomics_mode(handle *h, int mode)
{
    MAY_FAIL(__func__);
    h->atomics = mode;
    return mode & ~1 ? INVALID_ARGUMENT : 0;
}
