#include "cublas.h"

#include "blas/routines.h"
#include "queue.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A gemm with this many rows is slow by default, so that a tuner has something to find. */
enum { SLOW_ROWS = 77, SLOW_MICROSECONDS = 20000 };

typedef struct handle {
    void *stream;
    int scalars_on_device;
} handle;

typedef struct work {
    iso_blas_call call;
    double scalars[2][2], parameters[5];
    unsigned microseconds;
} work;

void iso_set_error(const char *format, ...) { (void)format; }

static void run_work(const void *data)
{
    const work *w = data;
    iso_blas_call call = w->call;
    if (!call.scalars_on_device) {
        call.alpha = call.alpha ? w->scalars[0] : NULL;
        call.beta = call.beta ? w->scalars[1] : NULL;
        call.a.data = call.routine == ISO_BLAS_ROTM ? (void *)w->parameters : call.a.data;
    }
    call.workspace = call.routine == ISO_BLAS_GEMM ? malloc(iso_cblas.workspace(&call) + 1) : NULL;
    if (w->microseconds)
        usleep(w->microseconds);
    if (iso_cblas.run(NULL, &call) != ISO_OK)
        abort();
    free(call.workspace);
}

int standin_blas_submit(void *stream, const iso_blas_call *call, unsigned microseconds)
{
    work w = {*call, .microseconds = microseconds};
    const iso_blas_routine routine = call->routine;
    const bool both_real = routine == ISO_BLAS_REAL_SCAL || routine == ISO_BLAS_ROT ||
                           routine == ISO_BLAS_HER || routine == ISO_BLAS_HPR ||
                           routine == ISO_BLAS_HERK;
    const iso_dtype dtype = blas_scalar_dtype(call);
    if (call->alpha)
        memcpy(w.scalars[0], call->alpha, iso_dtype_size(both_real ? iso_real_part(dtype) : dtype));
    if (call->beta)
        memcpy(
            w.scalars[1], call->beta,
            iso_dtype_size(both_real || routine == ISO_BLAS_HER2K ? iso_real_part(dtype) : dtype));
    if (routine == ISO_BLAS_ROTM)
        memcpy(w.parameters, call->a.data, 5 * iso_dtype_size(dtype));
    return standin_submit(stream, run_work, &w, sizeof w) ? STATUS_FAILED : 0;
}

typedef struct arguments {
    BLAS_ARGUMENTS, *out;
    int ldout;
    const void *alpha, *beta, *real_alpha, *real_beta;
} arguments;

static iso_blas_call call_of(const handle *h, iso_blas_routine routine, iso_dtype dtype,
                             const arguments *v)
{
    return (iso_blas_call){.routine = routine,
                           .dtype = dtype,
                           .c_dtype = dtype,
                           .scalars_on_device = h->scalars_on_device,
                           .op_a = v->op_a,
                           .op_b = v->op_b,
                           .lower = !v->uplo,
                           .unit = v->diag,
                           .right = v->side,
                           .m = v->m,
                           .n = v->n,
                           .k = v->k,
                           .kl = v->kl,
                           .ku = v->ku,
                           .alpha = v->alpha ? v->alpha : v->real_alpha,
                           .beta = v->beta ? v->beta : v->real_beta,
                           .a = {v->a, v->lda, 0},
                           .b = {v->b, v->ldb, 0},
                           .c = {v->c, v->ldc, 0},
                           .result = v->result,
                           .batch = 1};
}

static int routine(const handle *h, iso_blas_routine which, iso_dtype dtype, const arguments *v)
{
    if ((unsigned)v->op_a > 2 || (unsigned)v->op_b > 2 || (v->uplo | v->diag | v->side) & ~1 ||
        (which == ISO_BLAS_TRMM && (v->out != v->c || v->ldout != v->ldc)))
        return STATUS_INVALID_VALUE;
    const iso_blas_call call = call_of(h, which, dtype, v);
    return standin_blas_submit(h->stream, &call,
                               which == ISO_BLAS_GEMM && v->m == SLOW_ROWS ? SLOW_MICROSECONDS : 0);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define PARAMETER(name) , __typeof__(((arguments *)0)->name) name
#define FIELD(name) .name = name,
#define DEFINE(symbol, which, dtype, list)                                                         \
    STANDIN_API int symbol(const handle *h list(PARAMETER))                                        \
    {                                                                                              \
        return routine(h, ISO_BLAS_##which, dtype, &(arguments){list(FIELD)});                     \
    }
// NOLINTEND(bugprone-macro-parentheses)

#define DEFINE_REALS(which, s, d, c, z, real, list)                                                \
    DEFINE(cublas##s##real##_v2, which, ISO_F32, list)                                             \
    DEFINE(cublas##d##real##_v2, which, ISO_F64, list)
#define DEFINE_COMPLEXES(which, s, d, c, z, complex, list)                                         \
    DEFINE(cublas##c##complex##_v2, which, ISO_C64, list)                                          \
    DEFINE(cublas##z##complex##_v2, which, ISO_C128, list)
#define REALS(which, letters, real, complex, on_cpu, list) DEFINE_REALS(which, letters, real, list)
#define COMPLEXES(which, letters, real, complex, on_cpu, list)                                     \
    DEFINE_COMPLEXES(which, letters, complex, list)

// clang-format off
BLAS_ROUTINES(REALS)
BLAS_ROUTINES(COMPLEXES)
BLAS_COMPLEX_ROUTINES(COMPLEXES)
// clang-format on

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
    iso_blas_call call = call_of(h, ISO_BLAS_GEMM, 0, v);
    if (v->lda < (v->op_a ? v->k : v->m) || v->ldb < (v->op_b ? v->n : v->k) || v->ldc < v->m ||
        !v->lda || !v->ldb)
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
    return standin_blas_submit(h->stream, &call, 0);
}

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

static void open_cblas(void)
{
    char why[ISO_MESSAGE_BYTES];
    if (!iso_cblas.open(why))
        abort();
}

STANDIN_API int cublasSetMathMode(handle *h, int mode)
{
    return h && mode == 16 ? 0 : STATUS_INVALID_VALUE;
}

STANDIN_API int cublasCreate_v2(handle **result)
{
    if (standin_check_unsafe_call())
        return STATUS_FAILED;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_cblas);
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
