/* Makes each call into HIP and rocBLAS fail in turn, on the stand-in. */
#include "trial.h"

#include "blas/vendors/rocblas_calls.h"
#include "gpu/hip.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int hipGetLastError(void);
int hipStreamBeginCapture(void *stream, int mode);
int hipStreamEndCapture(void *stream, void **graph);
int hipGraphDestroy(void *graph);

enum { HIP_UNKNOWN = 999, ROC_INTERNAL_ERROR = 6 };

/* A device keeps a stream and a slab for its generators, and a spare rocBLAS handle. */
enum { KEPT_OBJECTS = 3 };

static struct {
    const char *call;
    int nth;
    bool reported;
} trial = {.call = "no call"};

void expect(bool condition, const char *text)
{
    if (!condition) {
        printf("FAILED with call %d of %s failing: %s [%s]\n", trial.nth, trial.call, text,
               iso_last_error());
        fflush(stdout);
        _exit(WRONG);
    }
}

static bool failed(iso_status status, const char *step)
{
    if (status == ISO_OK)
        return false;
    expect(standin_has_failed() && !trial.reported && strstr(iso_last_error(), trial.call), step);
    EXPECT(hipGetLastError() == 0);
    trial.reported = true;
    return true;
}

/* What has failed once must work when it is tried again. What destroys is not tried again. */
#define STEP(call) (void)(failed(call, #call) && failed(call, #call))
#define LAST_STEP(call) failed(call, #call)

static iso_tensor vector(void *data, iso_device where, iso_dtype dtype, int64_t count)
{
    return iso_tensor_dense(data, where, dtype, 1, &count);
}

static void expect_values(iso_stream *stream, float *there, const float *want, int64_t count)
{
    float got[4];
    const iso_tensor to = vector(got, cpu, ISO_F32, count);
    const iso_tensor from = vector(there, device, ISO_F32, count);
    STEP(iso_copy(stream, &to, &from));
    STEP(iso_stream_synchronize(stream));
    EXPECT(!memcmp(got, want, (size_t)count * sizeof *got));
}

/* `data` starts with 1, 2, 3, 4, and the results go after those. */
static void use_operators(iso_stream *stream, float *data)
{
    const iso_tensor x = vector(data, device, ISO_F32, 4);
    const iso_tensor y = vector(data + 4, device, ISO_F32, 4);
    iso_rng *rng = NULL;
    iso_event *event = NULL;
    STEP(iso_rng_create(&rng, device, NULL, 1, NULL));
    STEP(iso_random_uniform(stream, &y, rng, 0, 1, NULL));
    LAST_STEP(iso_rng_destroy(rng));
    STEP(iso_event_create(&event, device));
    STEP(iso_cumsum(stream, &y, &x, 0, 0));
    STEP(iso_event_record(event, stream));
    STEP(iso_stream_wait(stream, event));
    LAST_STEP(iso_event_destroy(event));
    expect_values(stream, y.data, (float[]){1, 3, 6, 10}, 4);
}

static void use_blas(iso_stream *stream, float *data)
{
    const iso_tensor a = iso_tensor_dense(data, device, ISO_F32, 2, (int64_t[]){2, 2});
    const iso_tensor c = iso_tensor_dense(data + 4, device, ISO_F32, 2, a.shape);
    const iso_tensor there = iso_tensor_dense(data + 8, device, ISO_U64, 2, (int64_t[]){3, 1});
    const iso_tensor here =
        iso_tensor_dense((void *[]){c.data, a.data, a.data}, cpu, ISO_U64, 2, there.shape);
    iso_gemm_algorithm list[4];
    size_t count = 4;
    double seconds = 0;
    STEP(iso_blas_gemm_algorithms(stream, &c, &a, &a, NULL, list, &count));
    const iso_gemm_options options = {sizeof options, .algorithm = list[3]};
    STEP(iso_blas_gemm_time(stream, &c, &a, &a, &options, &seconds));
    STEP(iso_copy(stream, &there, &here));
    STEP(iso_blas_gemm_pointers(stream, &there, &c, &a, &a, iso_real(1), iso_real(0), NULL));
    expect_values(stream, c.data, (float[]){7, 10, 15, 22}, 4);
    STEP(iso_blas_gemm(stream, &c, &a, &a, iso_scalar_at(data + 1, ISO_F32), iso_real(0), NULL));
    expect_values(stream, c.data, (float[]){14, 20, 30, 44}, 4);
}

static void use_graph(iso_stream *stream, float *data)
{
    const iso_tensor x = vector(data, device, ISO_F32, 4);
    const iso_tensor sum = vector(data + 4, device, ISO_F32, 1);
    void *graph = NULL;
    EXPECT(!hipStreamBeginCapture(iso_stream_native(stream), 0));
    STEP(iso_blas_asum(stream, &sum, &x));
    EXPECT(!hipStreamEndCapture(iso_stream_native(stream), &graph) && !hipGraphDestroy(graph));
    STEP(iso_blas_asum(stream, &sum, &x));
    expect_values(stream, sum.data, &(float){10}, 1);
}

static void use_everything(void)
{
    iso_device_info info = {.size = sizeof info};
    iso_stream *stream = NULL;
    void *pinned = NULL;
    void *data = NULL;
    STEP(iso_device_describe(device, &info));
    STEP(iso_stream_create(&stream, device));
    STEP(iso_malloc(&pinned, device, ISO_MEMORY_PINNED, 16));
    STEP(iso_malloc(&data, device, ISO_MEMORY_DEVICE, 64));
    const iso_tensor x = vector(data, device, ISO_F32, 4);
    const iso_tensor given = vector(memcpy(pinned, (float[]){1, 2, 3, 4}, 16), cpu, ISO_F32, 4);
    STEP(iso_copy(stream, &x, &given));
    use_operators(stream, data);
    use_blas(stream, data);
    use_graph(stream, data);
    LAST_STEP(iso_free(pinned, device, ISO_MEMORY_PINNED));
    LAST_STEP(iso_free(data, device, ISO_MEMORY_DEVICE));
    LAST_STEP(iso_stream_destroy(stream));
}

static int run_trial(void)
{
    standin_fail(trial.call, trial.nth, trial.call[0] == 'h' ? HIP_UNKNOWN : ROC_INTERNAL_ERROR);
    const char *name = NULL;
    int count = 0;
    STEP(iso_device_count(ISO_HIP, &count));
    if (failed(iso_blas_library(ISO_HIP, &name), "loading"))
        return SURVIVED;
    use_everything();
    /* These select the device. If that fails, an object on it cannot be destroyed. The last two
     * also put things back after a call, whose own status is then the one that is given. */
    const bool restores = !strcmp(trial.call, "hipSetDevice") ||
                          !strcmp(trial.call, "hipThreadExchangeStreamCaptureMode");
    const bool selects = restores || !strcmp(trial.call, "hipGetDevice");
    EXPECT(trial.reported == standin_has_failed() || restores);
    EXPECT(standin_live() <= KEPT_OBJECTS + (selects && trial.reported ? 2 : 0));
    return standin_has_failed() ? SURVIVED : NOT_REACHED;
}

int in_child(int (*body)(void))
{
    int status = 0;
    if (!fork())
        exit(body());
    wait(&status);
    EXPECT(WIFEXITED(status) && WEXITSTATUS(status) != WRONG);
    return WEXITSTATUS(status);
}

/* run_trial counts the driver's objects, and knows when one may be left. ASan checks the rest. */
// NOLINTNEXTLINE(bugprone-reserved-identifier): the sanitizer's name
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void)
{
    return "leak:standin_new";
}

int main(void)
{
#define SHARED(field, cuda, hip, parameters) #hip,
#define OWN(field, name, result, parameters) #name,
    static const char *const calls[] = {"rocblas_sgemm", "rocblas_sasum",
                                        GPU_CALLS(SHARED) HIP_CALLS(OWN) ROCBLAS_CALLS(OWN)
                                            ROCBLAS_OPTIONAL_CALLS(OWN)};
    static const char after_a_failure[] =
        "hipGetLastError hipGetErrorString hipUserObjectRelease rocblas_status_to_string";
    int trials = 0;
    const char *name = NULL;
    EXPECT(!iso_blas_library(ISO_CPU, &name)); /* or each child's stand-in would load it */
    try_unfit_installations();
    for (size_t i = 0; i < ISO_COUNT(calls); i++) {
        trial.call = calls[i];
        for (trial.nth = 1; in_child(run_trial) == SURVIVED; trial.nth++)
            trials++;
        EXPECT(trial.nth > 1 || strstr(after_a_failure, trial.call));
    }
    printf("%d failures survived\n", trials);
    return 0;
}
