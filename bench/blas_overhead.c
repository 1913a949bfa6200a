/* Times iso_blas_* beside the bare vendor call on the same stream: host time for a small problem,
 * and the rate for a large one.
 *
 *   blas_overhead cpu|cuda:0 */
#include <dlfcn.h>
#include <isobit/isobit.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 15, SMALL = 8, SMALL_CALLS = 200, LARGE_CALLS = 3 };
enum { COLUMN_MAJOR = 102, NO_TRANSPOSE = 111 };
typedef enum routine { AXPY, GEMV, GEMM } routine;

static iso_stream *stream;
static iso_device device;
static void *handle;
static void *functions[3];
static float *data[3];

static void check(bool good, const char *why)
{
    if (!good) {
        fprintf(stderr, "%s\n", why);
        exit(EXIT_FAILURE);
    }
}

static void ok(iso_status status) { check(status == ISO_OK, iso_last_error()); }

static void open_vendor(void)
{
    const char *description = NULL;
    ok(iso_blas_library(device.kind, &description));
    const bool gpu = device.kind == ISO_CUDA;
    void *library = dlopen(gpu ? "libcublas.so.13" : "libopenblas.so.0", RTLD_NOW | RTLD_NOLOAD);
    check(library, "this needs cuBLAS 13 or OpenBLAS");
    static const char *const names[2][3] = {{"cblas_saxpy", "cblas_sgemv", "cblas_sgemm"},
                                            {"cublasSaxpy_v2", "cublasSgemv_v2", "cublasSgemm_v2"}};
    for (int i = 0; i < 3; i++)
        functions[i] = dlsym(library, names[gpu][i]);
    if (gpu)
        check(!((int (*)(void **))dlsym(library, "cublasCreate_v2"))(&handle) &&
                  !((int (*)(void *, void *))dlsym(library, "cublasSetStream_v2"))(
                      handle, iso_stream_native(stream)),
              "cuBLAS did not start");
    printf("%s\n", description);
}

static void bare(routine r, int n)
{
    typedef float *p;
    static float one = 1;
    static float zero = 0;
    if (r == AXPY && handle)
        ((int (*)(void *, int, p, p, int, p, int))functions[r])(handle, n * n, &one, data[0], 1,
                                                                data[2], 1);
    else if (r == AXPY)
        ((void (*)(int, float, p, int, p, int))functions[r])(n * n, 1, data[0], 1, data[2], 1);
    else if (r == GEMV && handle)
        ((int (*)(void *, int, int, int, p, p, int, p, int, p, p, int))functions[r])(
            handle, 0, n, n, &one, data[0], n, data[1], 1, &zero, data[2], 1);
    else if (r == GEMV)
        ((void (*)(int, int, int, int, float, p, int, p, int, float, p, int))functions[r])(
            COLUMN_MAJOR, NO_TRANSPOSE, n, n, 1, data[0], n, data[1], 1, 0, data[2], 1);
    else if (handle)
        ((int (*)(void *, int, int, int, int, int, p, p, int, p, int, p, p, int))functions[r])(
            handle, 0, 0, n, n, n, &one, data[0], n, data[1], n, &zero, data[2], n);
    else
        ((void (*)(int, int, int, int, int, int, float, p, int, p, int, float, p,
                   int))functions[r])(COLUMN_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, n, n, n, 1, data[0],
                                      n, data[1], n, 0, data[2], n);
}

static void ours(routine r, int n)
{
    iso_tensor views[3];
    for (int i = 0; i < 3; i++) {
        const bool matrix = r == GEMM || (r == GEMV && i == 0);
        views[i] =
            (iso_tensor){data[i], device, ISO_F32, 1 + matrix, {r == AXPY ? n * n : n, n}, {1, n}};
    }
    ok(r == AXPY ? iso_blas_axpy(stream, &views[2], &views[0], iso_real(1))
       : r == GEMV
           ? iso_blas_gemv(stream, &views[2], &views[0], &views[1], iso_real(1), iso_real(0), 0)
           : iso_blas_gemm(stream, &views[2], &views[0], &views[1], iso_real(1), iso_real(0),
                           NULL));
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median seconds of ours and of the bare call, which alternate. A small one is not waited for.
 */
static void race(routine r, int n, double *medians)
{
    const int calls = n == SMALL ? SMALL_CALLS : LARGE_CALLS;
    double seconds[2][ROUNDS];
    for (int sample = 0; sample < 2 * ROUNDS; sample++) {
        ok(iso_stream_synchronize(stream));
        const double start = now();
        for (int i = 0; i < calls; i++)
            (sample % 2 ? bare : ours)(r, n);
        if (n != SMALL)
            ok(iso_stream_synchronize(stream));
        seconds[sample % 2][sample / 2] = (now() - start) / calls;
    }
    for (int i = 0; i < 2; i++) {
        qsort(seconds[i], ROUNDS, sizeof(double), compare);
        medians[i] = seconds[i][ROUNDS / 2];
    }
}

int main(int argc, char **argv)
{
    check(argc == 2, "usage: blas_overhead cpu|cuda:0");
    ok(iso_device_parse(argv[1], &device));
    ok(iso_stream_create(&stream, device));
    open_vendor();
    const int side = handle ? 16384 : 8192;
    iso_rng *rng = NULL;
    ok(iso_rng_create(&rng, device, "philox", 1, NULL));
    for (int i = 0; i < 3; i++) {
        ok(iso_malloc((void **)&data[i], device, ISO_MEMORY_DEVICE, sizeof(float) * side * side));
        const iso_tensor all =
            iso_tensor_dense(data[i], device, ISO_F32, 2, (int64_t[]){side, side});
        ok(iso_random_normal(stream, &all, rng, 0, 1, NULL));
    }
    static const char *const names[] = {"axpy", "gemv", "gemm"};
    for (routine r = AXPY; r <= GEMM; r++) {
        double small[2];
        double large[2];
        race(r, SMALL, small);
        race(r, r == GEMM ? side / 4 : side, large);
        printf("%s: %.2f us over the bare call's %.2f; %.1f%% of its rate on a large problem\n",
               names[r], 1e6 * (small[0] - small[1]), 1e6 * small[1], 100 * large[1] / large[0]);
    }
    return 0;
}
