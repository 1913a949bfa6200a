/* Enough of cuBLASLt for src/blas/vendors/cublas_lt.c. It suggests three algorithms: a slow one,
 * one that never runs, and a fast one that needs a workspace. */
#include "cublas.h"
#include "queue.h"

#include <stdlib.h>
#include <string.h>

enum { WORKSPACE = 4096 };

/* Of any kind: what it was created with, and its attributes by number. */
typedef struct object {
    int64_t given[4], attributes[16];
} object;

typedef struct suggestion {
    uint64_t choice[8];
    size_t workspace;
    int rest[6];
} suggestion;

static int create(object **result, object value)
{
    *result = malloc(sizeof value);
    if (*result)
        **result = value;
    return *result ? 0 : STATUS_FAILED;
}

static int set(object *o, int attribute, const void *value, size_t bytes)
{
    memcpy(&o->attributes[attribute], value, bytes);
    return 0;
}

static int destroy(object *o)
{
    free(o);
    return 0;
}

EXPORT_AS(set, cublasLtMatmulDescSetAttribute);
EXPORT_AS(set, cublasLtMatrixLayoutSetAttribute);
EXPORT_AS(set, cublasLtMatmulPreferenceSetAttribute);
EXPORT_AS(destroy, cublasLtMatmulDescDestroy);
EXPORT_AS(destroy, cublasLtMatrixLayoutDestroy);
EXPORT_AS(destroy, cublasLtMatmulPreferenceDestroy);

STANDIN_API size_t cublasLtGetVersion(void) { return 1; }
STANDIN_API int cublasLtMatmulPreferenceCreate(object **result)
{
    return create(result, (object){0});
}

STANDIN_API int cublasLtMatmulDescCreate(object **result, int compute, int scalar_type)
{
    return create(result, (object){.given = {compute, scalar_type}});
}

STANDIN_API int cublasLtMatrixLayoutCreate(object **result, int type, int64_t rows, int64_t columns,
                                           int64_t leading)
{
    return create(result, (object){.given = {type, rows, columns, leading}});
}

STANDIN_API int cublasLtMatmulAlgoGetHeuristic(void *h, object *product, object *a, object *b,
                                               object *c, object *d, object *preference, int most,
                                               suggestion *list, int *count)
{
    if (!h || !product || !a || !b || c != d || !preference || most < 1)
        return STATUS_INVALID_VALUE;
    for (*count = 0; *count < most && *count < ALGORITHMS; ++*count)
        list[*count] =
            (suggestion){.choice = {(uint64_t)*count}, .workspace = *count == FAST ? WORKSPACE : 0};
    return 0;
}

static iso_blas_array array_of(void *data, const object *layout)
{
    return (iso_blas_array){data, layout->given[3], layout->attributes[6]};
}

STANDIN_API int cublasLtMatmul(void *h, object *product, const void *alpha, void *a,
                               object *a_layout, void *b, object *b_layout, const void *beta,
                               void *c, object *c_layout, void *d, object *d_layout,
                               const uint64_t *choice, void *workspace, size_t bytes, void *stream)
{
    const int64_t *options = product->attributes;
    iso_blas_call call = {.routine = ISO_BLAS_GEMM,
                          .scalars_on_device = (int)options[2],
                          .op_a = (int)options[3],
                          .op_b = (int)options[4],
                          .m = c_layout->given[1],
                          .n = c_layout->given[2],
                          .k = a_layout->given[options[3] ? 1 : 2],
                          .alpha = alpha,
                          .beta = beta,
                          .a = array_of(a, a_layout),
                          .b = array_of(b, b_layout),
                          .c = array_of(c, c_layout),
                          .batch = c_layout->attributes[5]};
    if (!h || c != d || c_layout != d_layout ||
        (*choice == FAST && (bytes < WORKSPACE || (uintptr_t)workspace % 256)))
        return STATUS_INVALID_VALUE;
    if (*choice == BROKEN ||
        !standin_gemm_types(&call, (int)a_layout->given[0], (int)b_layout->given[0],
                            (int)c_layout->given[0], (int)product->given[0]))
        return STATUS_NOT_SUPPORTED;
    if (bytes)
        standin_blas_use(stream, workspace, bytes);
    return standin_blas_submit(stream, &call, *choice == SLOW ? 2 * SLOW_MICROSECONDS : 0,
                               SPOILS_OUTPUT)
               ? STATUS_FAILED
               : 0;
}
