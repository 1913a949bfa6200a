/* The stand-in rocBLAS's gemm_ex family. */
#include "rocblas.h"

#include "faults.h"

/* Newer versions number some solutions below 0. */
enum { FIRST_SOLUTION = -7, MOST_BATCH = 65535 };

/* Long enough to be timed without the delay kernel, which is slow here. */
enum { FAST_MICROSECONDS = 250 };

/* The arguments from a's type on, but for those of rocblas_sgemm. */
typedef struct extras {
    int a_type, b_type, c_type, d_type, compute, count;
    bool in_place;
    const int64_t *strides;
} extras;

static bool find_types(iso_blas_call *call, const extras *x)
{
    static const struct {
        int in, out, compute;
        iso_dtype dtype, c_dtype;
    } rows[] = {{150, 150, 150, ISO_F16, ISO_F16},   {150, 150, 151, ISO_F16, ISO_F16},
                {150, 151, 151, ISO_F16, ISO_F32},   {168, 168, 151, ISO_BF16, ISO_BF16},
                {168, 151, 151, ISO_BF16, ISO_F32},  {151, 151, 151, ISO_F32, ISO_F32},
                {152, 152, 152, ISO_F64, ISO_F64},   {154, 154, 154, ISO_C64, ISO_C64},
                {155, 155, 155, ISO_C128, ISO_C128}, {160, 162, 162, ISO_I8, ISO_I32}};
    for (size_t i = 0; i < ISO_COUNT(rows); i++) {
        if (rows[i].in == x->a_type && rows[i].out == x->c_type && rows[i].compute == x->compute) {
            call->dtype = rows[i].dtype;
            call->c_dtype = rows[i].c_dtype;
            call->compute = i ? ISO_COMPUTE_DEFAULT : ISO_COMPUTE_F16;
        }
    }
    return call->dtype && x->a_type == x->b_type && x->c_type == x->d_type;
}

static int decode(iso_blas_call *call, const handle *h, arguments v, const extras *x)
{
    *call = (iso_blas_call){.routine = ISO_BLAS_GEMM};
    v.uplo = 121;
    v.diag = 131;
    v.side = 141;
    const int code = standin_rocblas_decode(call, h, &v);
    if (code)
        return code;
    if (x->count < 1 || x->count > MOST_BATCH)
        return INVALID_SIZE;
    if (!v.beta || !v.c || !x->in_place || (v.k && !(v.alpha && v.a && v.b)))
        return INVALID_POINTER;
    call->batch = x->count;
    call->indirect = !x->strides;
    if (x->strides) {
        call->a.batch_stride = x->strides[0];
        call->b.batch_stride = x->strides[1];
        call->c.batch_stride = x->strides[2];
    }
    return find_types(call, x) ? 0 : NOT_IMPLEMENTED;
}

#define FIELD(name) .name = (name),
#define DECODE(call, in_place, strides)                                                            \
    decode(call, h, (arguments){BLAS_GEMM(FIELD)},                                                 \
           &(extras){a_type, b_type, c_type, d_type, compute, count,                               \
                     c == d && ldc == ldd && (in_place), strides})

#define STRIDED_PARAMETERS                                                                         \
    handle *h, int op_a, int op_b, int m, int n, int k, const void *alpha, void *a, int a_type,    \
        int lda, int64_t a_stride, void *b, int b_type, int ldb, int64_t b_stride,                 \
        const void *beta, void *c, int c_type, int ldc, int64_t c_stride, void *d, int d_type,     \
        int ldd, int64_t d_stride, int count, int compute, int algorithm
#define DECODE_STRIDED(call)                                                                       \
    DECODE(call, c_stride == d_stride, ((int64_t[]){a_stride, b_stride, c_stride}))

STANDIN_API int rocblas_gemm_strided_batched_ex(STRIDED_PARAMETERS, int solution, unsigned flags)
{
    MAY_FAIL(__func__);
    iso_blas_call call;
    const int code = DECODE_STRIDED(&call);
    if (code)
        return code;
    const int choice = solution - FIRST_SOLUTION;
    if (flags || (algorithm == 1 ? choice != SLOW && choice != FAST : algorithm || solution))
        return INVALID_ARGUMENT;
    return standin_rocblas_submit(h, &call,
                                  choice == SLOW   ? 2 * SLOW_MICROSECONDS
                                  : choice == FAST ? FAST_MICROSECONDS
                                                   : 0);
}

/* As the real one: in no order, and it sets the size only for a null list. */
STANDIN_API int rocblas_gemm_strided_batched_ex_get_solutions(STRIDED_PARAMETERS, unsigned flags,
                                                              int *list, int *size)
{
    MAY_FAIL(__func__);
    iso_blas_call call;
    const int code = DECODE_STRIDED(&call);
    if (code || flags || algorithm != 1 || h->scalars_on_device)
        return code ? code : INVALID_ARGUMENT;
    if (!list)
        *size = ALGORITHMS;
    for (int i = 0; list && i < *size && i < ALGORITHMS; i++)
        list[i] = FIRST_SOLUTION + (i + 1) % ALGORITHMS;
    return 0;
}

STANDIN_API int rocblas_gemm_batched_ex(handle *h, int op_a, int op_b, int m, int n, int k,
                                        const void *alpha, void *a, int a_type, int lda, void *b,
                                        int b_type, int ldb, const void *beta, void *c, int c_type,
                                        int ldc, void *d, int d_type, int ldd, int count,
                                        int compute, int algorithm, int solution, unsigned flags)
{
    MAY_FAIL(__func__);
    iso_blas_call call;
    const int code = algorithm || solution || flags ? INVALID_ARGUMENT : DECODE(&call, true, NULL);
    return code ? code : standin_rocblas_submit(h, &call, 0);
}
