/* Any CBLAS with 32-bit integers; OpenBLAS unless ISOBIT_BLAS names another. */
#include "blas/library.h"
#include "runtime/shared_library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

enum { COLUMN_MAJOR = 102, PLAIN = 111, TRANSPOSED = 112 };

static struct table {
    void (*sgemm)(int order, int transpose_a, int transpose_b, int m, int n, int k, float alpha,
                  const float *a, int lda, const float *b, int ldb, float beta, float *c, int ldc);
    void (*sgemv)(int order, int transpose, int m, int n, float alpha, const float *a, int lda,
                  const float *x, int incx, float beta, float *y, int incy);
} cblas;

static const iso_symbol symbols[] = {
    {"cblas_sgemm", offsetof(struct table, sgemm)},
    {"cblas_sgemv", offsetof(struct table, sgemv)},
};

static const char *const files[] = {"libopenblas.so.0", NULL};

static const iso_library library = {"ISOBIT_BLAS", files,
                                    "install OpenBLAS (Debian and Ubuntu: libopenblas0)", symbols,
                                    ISO_COUNT(symbols)};

static int operation(int transposed) { return transposed ? TRANSPOSED : PLAIN; }

static iso_status gemm(void *context, iso_stream *stream, const iso_gemm_call *c)
{
    (void)context;
    (void)stream;
    cblas.sgemm(COLUMN_MAJOR, operation(c->transpose_a), operation(c->transpose_b), (int)c->m,
                (int)c->n, (int)c->k, *(const float *)c->alpha, c->a, (int)c->lda, c->b,
                (int)c->ldb, *(const float *)c->beta, c->c, (int)c->ldc);
    return ISO_OK;
}

static iso_status gemv(void *context, iso_stream *stream, const iso_gemv_call *c)
{
    (void)context;
    (void)stream;
    const float beta = *(const float *)c->beta;
    /* Some OpenBLAS releases scale y by a beta of 0, which keeps its NaNs. */
    for (int64_t i = 0; beta == 0 && i < (c->transpose ? c->n : c->m); i++)
        ((float *)c->y)[i * c->incy] = 0;
    cblas.sgemv(COLUMN_MAJOR, operation(c->transpose), (int)c->m, (int)c->n,
                *(const float *)c->alpha, c->a, (int)c->lda, c->x, (int)c->incx, beta, c->y,
                (int)c->incy);
    return ISO_OK;
}

static const iso_blas_table *open_cblas(char why[ISO_MESSAGE_BYTES])
{
    static char name[256];
    static const iso_blas_table table = {sizeof table, name, NULL, gemm, gemv};
    void *handle = iso_library_open(&library, &cblas, why);
    if (!handle)
        return NULL;
    const char *(*configuration)(void) = NULL;
    void *address = dlsym(handle, "openblas_get_config");
    memcpy(&configuration, &address, sizeof address);
    Dl_info file = {0};
    dladdr(dlsym(handle, symbols[0].name), &file);
    snprintf(name, sizeof name, "%s", configuration ? configuration() : file.dli_fname);
    return &table;
}

const iso_blas_vendor iso_cblas = {.open = open_cblas};
