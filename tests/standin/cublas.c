/* Enough of cuBLAS to run src/blas/cublas.c, with its argument checks. */
#include "fibers.h"
#include "queue.h"

#include <stdbool.h>
#include <stdlib.h>

enum { STATUS_INVALID_VALUE = 7, STATUS_FAILED = 13 };

typedef struct handle {
    void *stream;
    int scalars_on_device;
} handle;

/* c[i, j] = alpha * sum(a[i, l] * b[l, j]) + beta * c[i, j], with a stride for each index. */
typedef struct product {
    int m, n, k;
    const float *a, *b;
    float *c;
    int64_t a_i, a_l, b_l, b_j, c_i, c_j;
    const float *on_device[2];
    float on_host[2];
} product;

static void multiply(const void *data)
{
    const product *p = data;
    const float alpha = p->on_device[0] ? *p->on_device[0] : p->on_host[0];
    const float beta = p->on_device[1] ? *p->on_device[1] : p->on_host[1];
    for (int i = 0; i < p->m; i++) {
        for (int j = 0; j < p->n; j++) {
            float sum = 0;
            for (int l = 0; l < p->k; l++)
                sum += p->a[i * p->a_i + l * p->a_l] * p->b[l * p->b_l + j * p->b_j];
            float *c = p->c + i * p->c_i + j * p->c_j;
            *c = alpha * sum + (beta == 0 ? 0 : beta * *c);
        }
    }
}

static int submit(const handle *h, product p, const float *alpha, const float *beta)
{
    const float *scalars[] = {alpha, beta};
    for (int i = 0; i < 2; i++) {
        p.on_device[i] = h->scalars_on_device ? scalars[i] : NULL;
        p.on_host[i] = *scalars[i];
    }
    return standin_submit(h->stream, multiply, &p, sizeof p) ? STATUS_FAILED : 0;
}

static bool holds(int leading, int rows) { return leading >= 1 && leading >= rows; }

STANDIN_API int cublasSgemm_v2(const handle *h, int ta, int tb, int m, int n, int k,
                               const float *alpha, const float *a, int lda, const float *b, int ldb,
                               const float *beta, float *c, int ldc)
{
    if ((ta | tb) & ~1 || !holds(lda, ta ? k : m) || !holds(ldb, tb ? n : k) || !holds(ldc, m))
        return STATUS_INVALID_VALUE;
    return submit(h,
                  (product){m,
                            n,
                            k,
                            a,
                            b,
                            c,
                            ta ? lda : 1,
                            ta ? 1 : lda,
                            tb ? ldb : 1,
                            tb ? 1 : ldb,
                            1,
                            ldc,
                            {0},
                            {0}},
                  alpha, beta);
}

STANDIN_API int cublasSgemv_v2(const handle *h, int t, int m, int n, const float *alpha,
                               const float *a, int lda, const float *x, int incx, const float *beta,
                               float *y, int incy)
{
    if (t & ~1 || !holds(lda, m) || incx <= 0 || incy <= 0)
        return STATUS_INVALID_VALUE;
    if (!m || !n)
        return 0;
    return submit(
        h,
        (product){
            t ? n : m, 1, t ? m : n, a, x, y, t ? lda : 1, t ? 1 : lda, incx, 0, incy, 0, {0}, {0}},
        alpha, beta);
}

STANDIN_API int cublasCreate_v2(handle **result)
{
    if (standin_check_unsafe_call())
        return STATUS_FAILED;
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
    return code == STATUS_INVALID_VALUE ? "CUBLAS_STATUS_INVALID_VALUE"
                                        : "CUBLAS_STATUS_EXECUTION_FAILED";
}
