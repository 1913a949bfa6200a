/* cuBLAS. Each stream has its own handle, because a handle has one workspace. Its
 * default math mode keeps TF32 and atomics off. */
#include "blas/library.h"
#include "runtime/shared_library.h"

#include <stdio.h>

enum { ALLOCATION_FAILED = 3 };

static struct table {
    int (*create)(void **handle);
    int (*destroy)(void *handle);
    int (*set_stream)(void *handle, void *stream);
    int (*set_pointer_mode)(void *handle, int on_device);
    int (*get_property)(int property, int *value);
    const char *(*status_name)(int code);
    int (*sgemm)(void *handle, int transpose_a, int transpose_b, int m, int n, int k,
                 const float *alpha, const float *a, int lda, const float *b, int ldb,
                 const float *beta, float *c, int ldc);
    int (*sgemv)(void *handle, int transpose, int m, int n, const float *alpha, const float *a,
                 int lda, const float *x, int incx, const float *beta, float *y, int incy);
} cublas;

static const iso_symbol symbols[] = {
    {"cublasCreate_v2", offsetof(struct table, create)},
    {"cublasDestroy_v2", offsetof(struct table, destroy)},
    {"cublasSetStream_v2", offsetof(struct table, set_stream)},
    {"cublasSetPointerMode_v2", offsetof(struct table, set_pointer_mode)},
    {"cublasGetProperty", offsetof(struct table, get_property)},
    {"cublasGetStatusName", offsetof(struct table, status_name)},
    {"cublasSgemm_v2", offsetof(struct table, sgemm)},
    {"cublasSgemv_v2", offsetof(struct table, sgemv)},
};

static const char *const files[] = {"libcublas.so.13", "libcublas.so.12", NULL};

static const iso_library library = {"ISOBIT_CUBLAS", files,
                                    "install cuBLAS 12 or 13 (NVIDIA's libcublas package)", symbols,
                                    ISO_COUNT(symbols)};

static iso_status check(const char *call, int code)
{
    if (code)
        return ISO_FAIL(code == ALLOCATION_FAILED ? ISO_ERR_MEMORY : ISO_ERR_DEVICE,
                        "%s failed: %s", call, cublas.status_name(code));
    return ISO_OK;
}

static iso_status attach(iso_stream *stream)
{
    void *handle = NULL;
    ISO_TRY(check("cublasCreate", cublas.create(&handle)));
    const iso_status status = check("cublasSetStream", cublas.set_stream(handle, stream->native));
    if (status == ISO_OK)
        stream->blas_handle = handle;
    else
        cublas.destroy(handle);
    return status;
}

static void detach(iso_stream *stream) { cublas.destroy(stream->blas_handle); }

static iso_status set_pointer_mode(iso_stream *stream, int on_device)
{
    return check("cublasSetPointerMode", cublas.set_pointer_mode(stream->blas_handle, on_device));
}

static iso_status gemm(void *context, iso_stream *stream, const iso_gemm_call *c)
{
    (void)context;
    ISO_TRY(set_pointer_mode(stream, c->scalars_on_device));
    return check("cublasSgemm",
                 cublas.sgemm(stream->blas_handle, c->transpose_a, c->transpose_b, (int)c->m,
                              (int)c->n, (int)c->k, c->alpha, c->a, (int)c->lda, c->b, (int)c->ldb,
                              c->beta, c->c, (int)c->ldc));
}

static iso_status gemv(void *context, iso_stream *stream, const iso_gemv_call *c)
{
    (void)context;
    ISO_TRY(set_pointer_mode(stream, c->scalars_on_device));
    return check("cublasSgemv",
                 cublas.sgemv(stream->blas_handle, c->transpose, (int)c->m, (int)c->n, c->alpha,
                              c->a, (int)c->lda, c->x, (int)c->incx, c->beta, c->y, (int)c->incy));
}

static const iso_blas_table *open_cublas(char why[ISO_MESSAGE_BYTES])
{
    static char name[64];
    static const iso_blas_table table = {sizeof table, name, NULL, gemm, gemv};
    if (!iso_library_open(&library, &cublas, why))
        return NULL;
    int version[3] = {0};
    for (int part = 0; part < 3; part++)
        cublas.get_property(part, &version[part]);
    snprintf(name, sizeof name, "cuBLAS %d.%d.%d", version[0], version[1], version[2]);
    return &table;
}

const iso_blas_vendor iso_cublas = {open_cublas, attach, detach};
