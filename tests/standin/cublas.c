#include "cublas.h"

#include "queue.h"

#include <stdlib.h>

typedef struct handle {
    void *stream;
    int scalars_on_device;
} handle;

static const arguments absent = {.lda = 1, .ldb = 1, .ldc = 1};

static bool decode(iso_blas_call *call, const handle *h, const arguments *v)
{
    static const blas_codes codes = {{0, 1, 2}, {1, 0}, {0, 1}, {0, 1}};
    call->scalars_on_device = h->scalars_on_device;
    return standin_blas_decode(call, &codes, v) && standin_blas_sizes_fit(call);
}

static int routine(const handle *h, const char *name, iso_blas_routine which, iso_dtype dtype,
                   const arguments *v)
{
    (void)name;
    iso_blas_call call = {.routine = which, .dtype = dtype};
    if (!decode(&call, h, v))
        return STATUS_INVALID_VALUE;
    const bool slow = which == ISO_BLAS_GEMM && v->m == SLOW_ROWS;
    return standin_blas_submit(h->stream, &call, slow ? SLOW_MICROSECONDS : 0, SPOILS_OUTPUT)
               ? STATUS_FAILED
               : 0;
}

#define SYMBOL(letter, name) cublas##letter##name##_v2
DEFINE_ROUTINES

static iso_dtype dtype_of(int number)
{
    static const iso_dtype dtypes[16] = {ISO_F32, ISO_F64,  ISO_F16,        ISO_I8,
                                         ISO_C64, ISO_C128, [10] = ISO_I32, [14] = ISO_BF16};
    return dtypes[number & 15];
}

bool standin_gemm_types(iso_blas_call *call, int a, int b, int c, int compute)
{
    call->dtype = dtype_of(a);
    call->c_dtype = dtype_of(c);
    call->compute = compute == 64   ? ISO_COMPUTE_F16
                    : compute == 77 ? ISO_COMPUTE_TF32
                                    : ISO_COMPUTE_DEFAULT;
    const iso_dtype sums = iso_real_part(blas_scalar_dtype(call));
    const int fitting = sums == ISO_F16 ? 64 : sums == ISO_F32 ? 68 : sums == ISO_F64 ? 70 : 72;
    const bool in_fours =
        call->dtype != ISO_I8 || (call->a.leading | call->b.leading | call->k) % 4 == 0;
    return a == b && call->dtype && call->c_dtype && in_fours &&
           (compute == fitting || compute == 77);
}

static int gemm(const handle *h, const arguments *v, const int *types, const long long *strides,
                int count)
{
    iso_blas_call call = {.routine = ISO_BLAS_GEMM};
    if (!decode(&call, h, v))
        return STATUS_INVALID_VALUE;
    if (!standin_gemm_types(&call, types[0], types[1], types[2], types[3]))
        return STATUS_NOT_SUPPORTED;
    call.batch = count;
    call.indirect = !strides;
    if (strides) {
        call.a.batch_stride = strides[0];
        call.b.batch_stride = strides[1];
        call.c.batch_stride = strides[2];
    }
    return standin_blas_submit(h->stream, &call, 0, SPOILS_OUTPUT) ? STATUS_FAILED : 0;
}

#define FIELD(name) .name = (name),
#define GEMM(strides, count)                                                                       \
    (algorithm != -1 ? STATUS_INVALID_VALUE                                                        \
                     : gemm(h, &(arguments){BLAS_GEMM(FIELD)},                                     \
                            (int[]){a_type, b_type, c_type, compute}, strides, count))

STANDIN_API int cublasGemmEx(const handle *h, int op_a, int op_b, int m, int n, int k,
                             const void *alpha, void *a, int a_type, int lda, void *b, int b_type,
                             int ldb, const void *beta, void *c, int c_type, int ldc, int compute,
                             int algorithm)
{
    return GEMM((long long[3]){0}, 1);
}

STANDIN_API int cublasGemmBatchedEx(const handle *h, int op_a, int op_b, int m, int n, int k,
                                    const void *alpha, void *a, int a_type, int lda, void *b,
                                    int b_type, int ldb, const void *beta, void *c, int c_type,
                                    int ldc, int count, int compute, int algorithm)
{
    return GEMM(NULL, count);
}

STANDIN_API int cublasGemmStridedBatchedEx(const handle *h, int op_a, int op_b, int m, int n, int k,
                                           const void *alpha, void *a, int a_type, int lda,
                                           long long a_stride, void *b, int b_type, int ldb,
                                           long long b_stride, const void *beta, void *c,
                                           int c_type, int ldc, long long c_stride, int count,
                                           int compute, int algorithm)
{
    const long long strides[] = {a_stride, b_stride, c_stride};
    return GEMM(strides, count);
}

STANDIN_API int cublasSetMathMode(handle *h, int mode)
{
    return h && mode == 16 ? 0 : STATUS_INVALID_VALUE;
}

STANDIN_API int cublasCreate_v2(handle **result)
{
    if (standin_check_unsafe_call())
        return STATUS_FAILED;
    standin_blas_open();
    *result = calloc(1, sizeof **result);
    return 0;
}

STANDIN_API int cublasDestroy_v2(handle *h)
{
    free(h);
    return 0;
}

STANDIN_API int cublasSetStream_v2(handle *h, void *stream)
{
    h->stream = stream;
    return 0;
}

STANDIN_API int cublasSetPointerMode_v2(handle *h, int mode)
{
    h->scalars_on_device = mode;
    return mode & ~1 ? STATUS_INVALID_VALUE : 0;
}

STANDIN_API int cublasGetProperty(int property, int *value)
{
    *value = 0;
    return property > 2 ? STATUS_INVALID_VALUE : 0;
}

STANDIN_API const char *cublasGetStatusName(int code)
{
    return code == STATUS_INVALID_VALUE   ? "CUBLAS_STATUS_INVALID_VALUE"
           : code == STATUS_NOT_SUPPORTED ? "CUBLAS_STATUS_NOT_SUPPORTED"
                                          : "CUBLAS_STATUS_EXECUTION_FAILED";
}
