/* Graph capture and the current device, through the driver that the library has loaded. */
#include "draws.h"

#include <dlfcn.h>
#include <pthread.h>
#include <math.h>
#include <stdlib.h>

static void *driver_call(const target *t, const char *cuda_name, const char *hip_name)
{
    if (t->device.kind == ISO_CPU)
        test_skip("only GPUs have this");
    const bool cuda = t->device.kind == ISO_CUDA;
    const char *files[] = {getenv(cuda ? "ISOBIT_CUDA_DRIVER" : "ISOBIT_HIP_DRIVER"),
                           cuda ? "libcuda.so.1" : "libamdhip64.so.7", "libamdhip64.so.6"};
    void *driver = NULL;
    for (size_t i = 0; i < COUNT(files) && !driver; i++)
        driver = files[i] ? dlopen(files[i], RTLD_NOW | RTLD_NOLOAD) : NULL;
    void *function = dlsym(driver, cuda ? cuda_name : hip_name);
    EXPECT(function);
    return function;
}

/* Calls the driver's function with parameters of the given types, and expects success. */
#define DRIVER(cuda_name, hip_name, types, ...)                                                    \
    EXPECT(((int(*) types)driver_call(t, #cuda_name, #hip_name))(__VA_ARGS__) == 0)

static void begin_capture(const target *t)
{
    DRIVER(cuStreamBeginCapture_v2, hipStreamBeginCapture, (void *, int),
           iso_stream_native(t->stream), 0);
}

static void *end_capture(const target *t)
{
    void *graph = NULL;
    void *instance = NULL;
    DRIVER(cuStreamEndCapture, hipStreamEndCapture, (void *, void **), iso_stream_native(t->stream),
           &graph);
    DRIVER(cuGraphInstantiateWithFlags, hipGraphInstantiateWithFlags,
           (void **, void *, unsigned long long), &instance, graph, 0);
    DRIVER(cuGraphDestroy, hipGraphDestroy, (void *), graph);
    return instance;
}

/* CUDA's graph calls need a current context, which the library does not leave behind. */
static void make_current(const target *t)
{
    void *context = NULL;
    if (t->device.kind != ISO_CUDA)
        return;
    DRIVER(cuDevicePrimaryCtxRetain, none, (void **, int), &context, t->device.index);
    DRIVER(cuCtxPushCurrent_v2, none, (void *), context);
}

static void undo_current(const target *t)
{
    void *context = NULL;
    if (t->device.kind == ISO_CUDA)
        DRIVER(cuCtxPopCurrent_v2, none, (void **), &context);
}

static void walk(iso_stream *stream, iso_rng *rng, const array *y)
{
    OK(iso_random_normal(stream, &y->view, rng, 0, 1, NULL));
    OK(iso_cumsum(stream, &y->view, &y->view, 0, 0));
    OK(iso_powc(stream, &y->view, &y->view, 3));
}

TEST(graph_replays_equal_plain_calls_and_outlive_the_stream)
{
    enum { N = 70000 };
    const target host = {.device = cpu, .stream = test_stream(cpu)};
    array want = vector_of(&host, N, NULL);
    array y = vector_of(t, N, NULL);
    make_current(t);
    static const char *const engines[] = {"philox", "tensorflow",    "torch-cuda",    "torch-cpu",
                                          "jax",    "curand-xorwow", "rocrand-xorwow"};
    for (size_t e = 0; e < COUNT(engines) - t->emulated; e++) {
        test_case("%s", engines[e]);
        iso_rng *plain = any_engine(cpu, engines[e], 1);
        iso_rng *rng = any_engine(t->device, engines[e], 1);
        driver_call(t, "cuGraphLaunch", "hipGraphLaunch");
        target capturing = {.device = t->device};
        OK(iso_stream_create(&capturing.stream, t->device));
        OK(iso_stream_prepare(capturing.stream));
        begin_capture(&capturing);
        walk(capturing.stream, rng, &y);
        void *graph = end_capture(&capturing);
        OK(iso_stream_destroy(capturing.stream));

        for (int replay = 0; replay < 3; replay++) {
            if (replay == 2) {
                OK(iso_rng_seed(t->stream, rng, 9, NULL));
                OK(iso_rng_seed(host.stream, plain, 9, NULL));
            }
            DRIVER(cuGraphLaunch, hipGraphLaunch, (void *, void *), graph,
                   iso_stream_native(t->stream));
            walk(host.stream, plain, &want);
            EXPECT_BITS(array_read(&y), array_read(&want), N);
        }
        DRIVER(cuGraphExecDestroy, hipGraphExecDestroy, (void *), graph);
    }
    undo_current(t);
}

/* The permutation is the weights of the choice, and the choice the rates of the counts. */
static void resample(iso_stream *stream, iso_rng *rng, const array *order, const array *y)
{
    OK(iso_random_permutation(stream, &order->view, rng, NULL));
    OK(iso_random_choice(stream, &y->view, rng, &order->view, NULL));
    OK(iso_random_draw(stream, &y->view, rng, ISO_DIST_POISSON, &y->view, 1, NULL));
}

TEST(graph_replays_draw_from_more_distributions)
{
    const int64_t count = 2500;
    const target host = {.device = cpu, .stream = test_stream(cpu)};
    array arrays[4];
    for (int i = 0; i < 4; i++)
        arrays[i] = dense_array_of(i < 2 ? t : &host, ISO_I64, 1, &count, 0);
    iso_rng *plain = test_rng(cpu, 1);
    iso_rng *rng = test_rng(t->device, 1);
    make_current(t);
    begin_capture(t);
    resample(t->stream, rng, arrays, arrays + 1);
    void *graph = end_capture(t);
    for (int replay = 0; replay < 2; replay++) {
        DRIVER(cuGraphLaunch, hipGraphLaunch, (void *, void *), graph,
               iso_stream_native(t->stream));
        resample(host.stream, plain, arrays + 2, arrays + 3);
        for (int i = 0; i < 2; i++)
            EXPECT_SAME(array_values(arrays + i), array_values(arrays + 2 + i), count, 8);
    }
    DRIVER(cuGraphExecDestroy, hipGraphExecDestroy, (void *), graph);
    undo_current(t);
}

static void *scan_and_wait(void *context)
{
    const array *a = context;
    const bool failed =
        iso_cumsum(a->stream, &a->view, &a->view, 0, 0) || iso_stream_synchronize(a->stream);
    return failed ? NULL : context;
}

TEST(graph_is_captured_from_a_per_thread_stream_that_another_thread_has_used)
{
    enum { N = 140000 };
    driver_call(t, "cuGraphLaunch", "hipGraphLaunch");
    make_current(t);
    if (t->device.kind == ISO_HIP)
        DRIVER(none, hipSetDevice, (int), t->device.index);
    float *values = memset(host_floats(N), 0, N * sizeof(float));
    values[0] = 1;
    array y = vector_of(t, N, values);
    OK(iso_stream_synchronize(t->stream));
    target capturing = {.device = t->device};
    OK(iso_stream_wrap(&capturing.stream, t->device, PER_THREAD_STREAM));
    array shared = {.view = y.view, .stream = capturing.stream};
    pthread_t thread;
    void *done = NULL;
    EXPECT(!pthread_create(&thread, NULL, scan_and_wait, &shared));
    EXPECT(!pthread_join(thread, &done) && done);

    begin_capture(&capturing);
    OK(iso_cumsum(capturing.stream, &y.view, &y.view, 0, 0));
    void *graph = end_capture(&capturing);
    DRIVER(cuGraphLaunch, hipGraphLaunch, (void *, void *), graph, iso_stream_native(t->stream));
    EXPECT(array_read(&y)[N - 1] == N);
    DRIVER(cuGraphExecDestroy, hipGraphExecDestroy, (void *), graph);
    OK(iso_stream_destroy(capturing.stream));
    if (t->device.kind == ISO_HIP)
        DRIVER(none, hipSetDevice, (int), 0);
    undo_current(t);
}

TEST(graph_capture_refuses_calls_that_wait_and_survives_them)
{
    array y = vector_of(t, 2, (float[]){3, 4});
    iso_rng *rng = test_rng(t->device, 1);
    char state[256];
    size_t size = sizeof state;
    iso_rng *xorwow = test_engine(t->device, "curand-xorwow", 1, NULL);
    size_t engine_bytes = 0;
    const void *engines = state_of(t->stream, xorwow, &engine_bytes);
    make_current(t);
    begin_capture(t);
    REFUSED(iso_stream_synchronize(t->stream), ISO_ERR_CAPTURE, "capturing a graph");
    REFUSED(iso_rng_save(t->stream, rng, state, &size), ISO_ERR_CAPTURE, "capturing a graph");
    REFUSED(iso_rng_restore(t->stream, xorwow, engines, engine_bytes), ISO_ERR_CAPTURE,
            "capturing a graph");
    OK(iso_powc(t->stream, &y.view, &y.view, 2));
    void *graph = end_capture(t);
    expect_untouched(&y);
    DRIVER(cuGraphLaunch, hipGraphLaunch, (void *, void *), graph, iso_stream_native(t->stream));
    EXPECT_BITS(array_read(&y), ((float[]){9, 16}), 2);
    DRIVER(cuGraphExecDestroy, hipGraphExecDestroy, (void *), graph);
    undo_current(t);
}

TEST(calls_leave_the_current_device_as_it_was)
{
    void *before = NULL; /* a context, or a device's number */
    void *after = NULL;
    DRIVER(cuCtxGetCurrent, hipGetDevice, (void *), &before);
    const array y = vector_of(t, 10000, NULL);
    walk(t->stream, test_rng(t->device, 0), &y);
    DRIVER(cuCtxGetCurrent, hipGetDevice, (void *), &after);
    EXPECT(!before && !after);
}

TEST(graph_replays_of_grouped_products_read_their_ends_anew)
{
    enum { GROUPS = 2, SIDE = 72, K = 20000, BF16_ONE = 0x3f80 };
    if (t->device.kind == ISO_CPU)
        test_skip("only a GPU has graphs");
    const int64_t side = t->emulated ? 2 : SIDE;
    array ones = dense_array_of(t, ISO_BF16, 2, (int64_t[]){side, K}, 0);
    uint16_t *values = test_memory(cpu, (size_t)ones.count * sizeof *values);
    for (int64_t i = 0; i < ones.count; i++)
        values[i] = BF16_ONE;
    array_write(&ones, values);
    const iso_tensor columns = {ones.view.data, t->device, ISO_BF16, 2, {K, side}, {1, K}};
    array c = dense_array(t, 3, (int64_t[]){GROUPS, side, side}, 0);
    array ends = dense_array_of(t, ISO_I32, 1, (int64_t[]){GROUPS}, 0);
    OK(iso_stream_prepare(t->stream));
    make_current(t);
    for (iso_order order = ISO_ORDER_FMA; order <= ISO_ORDER_TENSOR_CORE; order++) {
        begin_capture(t);
        const iso_matmul_options options = {sizeof options, order, .group_ends = &ends.view};
        OK(iso_matmul_with(t->stream, &c.view, &ones.view, &columns, &options));
        void *graph = end_capture(t);
        for (int32_t cut = 3; cut < K; cut += 17000) {
            array_write(&ends, (int32_t[]){cut, K});
            DRIVER(cuGraphLaunch, hipGraphLaunch, (void *, void *), graph,
                   iso_stream_native(t->stream));
            const float *got = array_read(&c);
            EXPECT(got[0] == (float)cut && got[c.count - 1] == (float)(K - cut));
        }
        DRIVER(cuGraphExecDestroy, hipGraphExecDestroy, (void *), graph);
    }
    undo_current(t);
}

TEST(graph_replays_of_products_read_their_scalars_anew)
{
    const char *name = NULL;
    if (t->device.kind == ISO_CPU || iso_blas_library(t->device.kind, &name) != ISO_OK)
        test_skip("only a GPU with a BLAS has this");
    const int64_t shape[] = {1, 1};
    array ones = dense_array(t, 2, (int64_t[]){1, 600}, 0);
    float *values = host_floats(ones.count);
    for (int64_t i = 0; i < ones.count; i++)
        values[i] = 1;
    array_write(&ones, values);
    const iso_tensor column = {ones.view.data, t->device, ISO_F32, 2, {600, 1}, {1, 1}};
    const iso_tensor vector = iso_tensor_dense(ones.view.data, t->device, ISO_F32, 1, &ones.count);
    array sum = dense_array(t, 2, shape, 0);
    array c = dense_array(t, 2, shape, 0);
    array alpha = vector_of(t, 1, NULL);
    const iso_tensor on_host = iso_tensor_dense(values, cpu, ISO_F32, 0, NULL);
    double seconds = 0;
    OK(iso_stream_prepare(t->stream));
    make_current(t);
    begin_capture(t);
    OK(iso_matmul(t->stream, &sum.view, &ones.view, &column));
    const iso_scalar there = iso_scalar_at(alpha.view.data, ISO_F32);
    const iso_tensor x = iso_tensor_dense(sum.view.data, t->device, ISO_F32, 1, shape);
    const iso_tensor y = iso_tensor_dense(c.view.data, t->device, ISO_F32, 1, shape);
    if (t->device.kind == ISO_HIP) {
        OK(iso_blas_gemv(t->stream, &y, &sum.view, &x, there, iso_real(0), 0));
        REFUSED(iso_blas_gemm(t->stream, &c.view, &sum.view, &sum.view, there, there, NULL),
                ISO_ERR_CAPTURE, "pass them from the host");
        REFUSED(iso_blas_trmm(t->stream, &c.view, &sum.view, &sum.view, there, 0), ISO_ERR_CAPTURE,
                "pass them from the host");
    } else {
        OK(iso_blas_gemm(t->stream, &c.view, &sum.view, &sum.view, there, iso_real(0), NULL));
    }
    OK(iso_blas_asum(t->stream, &sum.view, &vector));
    REFUSED(iso_blas_asum(t->stream, &on_host, &vector), ISO_ERR_CAPTURE, "capturing");
    REFUSED(iso_blas_gemm_time(t->stream, &c.view, &sum.view, &sum.view, NULL, &seconds),
            ISO_ERR_CAPTURE, "capturing");
    void *graph = end_capture(t);
    for (int factor = 2; factor < 4; factor++) {
        array_write(&alpha, &(float){(float)factor});
        DRIVER(cuGraphLaunch, hipGraphLaunch, (void *, void *), graph,
               iso_stream_native(t->stream));
        EXPECT(*array_read(&c) == (float)(factor * 360000) && *array_read(&sum) == 600);
    }
    DRIVER(cuGraphExecDestroy, hipGraphExecDestroy, (void *), graph);
    undo_current(t);
}

TEST(graph_replays_ignore_the_inputs_whenever_alpha_is_zero)
{
    driver_call(t, "cuGraphLaunch", "hipGraphLaunch");
    require_blas(t);
    array a = dense_array(t, 2, (int64_t[]){1, 1}, 0);
    const array x = vector_of(t, 1, &(float){2});
    array y = vector_of(t, 1, &(float){1});
    array alpha = vector_of(t, 1, NULL);
    OK(iso_stream_prepare(t->stream));
    make_current(t);
    begin_capture(t);
    OK(iso_blas_gemv(t->stream, &y.view, &a.view, &x.view, iso_scalar_at(alpha.view.data, ISO_F32),
                     iso_real(3), 0));
    void *graph = end_capture(t);
    static const float replays[][3] = {{1, 5, 13}, {0, NAN, 39}, {2, 1, 121}}; /* alpha, a, y */
    for (size_t i = 0; i < COUNT(replays); i++) {
        array_write(&alpha, &replays[i][0]);
        array_write(&a, &replays[i][1]);
        DRIVER(cuGraphLaunch, hipGraphLaunch, (void *, void *), graph,
               iso_stream_native(t->stream));
        EXPECT(*array_read(&y) == replays[i][2]);
    }
    DRIVER(cuGraphExecDestroy, hipGraphExecDestroy, (void *), graph);
    undo_current(t);
}

/* As with PyTorch, which warms up on one stream and captures on another. */
TEST(graph_may_hold_the_first_blas_call_of_its_stream)
{
    driver_call(t, "cuGraphLaunch", "hipGraphLaunch");
    require_blas(t);
    array x = vector_of(t, 1, &(float){1});
    OK(iso_blas_scal(t->stream, &x.view, iso_real(2)));
    const target first = {.device = t->device, .stream = test_stream(t->device)};
    const target second = {.device = t->device, .stream = test_stream(t->device)};
    make_current(t);
    begin_capture(&first);
    OK(iso_blas_scal(first.stream, &x.view, iso_real(3)));
    void *graph = end_capture(&first);
    if (t->device.kind == ISO_HIP) { /* whose one spare handle is now taken */
        begin_capture(&second);
        OK(iso_stream_prepare(second.stream));
        REFUSED(iso_blas_scal(second.stream, &x.view, iso_real(5)), ISO_ERR_CAPTURE,
                "make one BLAS call on this stream before the capture");
        DRIVER(cuGraphExecDestroy, hipGraphExecDestroy, (void *), end_capture(&second));
    }
    DRIVER(cuGraphLaunch, hipGraphLaunch, (void *, void *), graph, iso_stream_native(t->stream));
    EXPECT(*array_read(&x) == 6);
    DRIVER(cuGraphExecDestroy, hipGraphExecDestroy, (void *), graph);
    undo_current(t);
}

TEST(graph_with_a_blas_workspace_outlives_the_stream)
{
    driver_call(t, "cuGraphLaunch", "hipGraphLaunch");
    require_blas(t);
    const array x = vector_of(t, 3, (float[]){1, -2, 3});
    array sum = vector_of(t, 1, NULL);
    target capturing = {.device = t->device};
    OK(iso_stream_create(&capturing.stream, t->device));
    OK(iso_blas_dot(capturing.stream, &sum.view, &x.view, &x.view));
    make_current(t);
    begin_capture(&capturing);
    OK(iso_blas_asum(capturing.stream, &sum.view, &x.view));
    void *graph = end_capture(&capturing);
    OK(iso_stream_destroy(capturing.stream));
    DRIVER(cuGraphLaunch, hipGraphLaunch, (void *, void *), graph, iso_stream_native(t->stream));
    EXPECT(*array_read(&sum) == 6);
    DRIVER(cuGraphExecDestroy, hipGraphExecDestroy, (void *), graph);
    undo_current(t);
}

static void softmax_step(const array *x, const array *label, const array *loss)
{
    OK(iso_cross_entropy(x->stream, &loss->view, &x->view, &label->view, 0, -1));
    OK(iso_cross_entropy_backward(x->stream, &x->view, &loss->view, &x->view, &label->view, 0, -1));
    OK(iso_softmax(x->stream, &x->view, &x->view, 0));
}

static void norm_step(const array *x, const array *y, const array *dx, const array *row)
{
    iso_stream *s = x->stream;
    OK(iso_var(s, &row->view, &x->view, 1, 0));
    OK(iso_rms_norm(s, &y->view, &x->view, &row->view, 1e-6));
    OK(iso_layer_norm_backward(s, &dx->view, &row->view, NULL, &y->view, &x->view, NULL, 1e-5));
}

TEST(graph_replays_of_norms_read_their_inputs_anew)
{
    static const int64_t shapes[][2] = {{700, 9}, {2, 9000}};
    const target both[] = {*t, {.device = cpu, .stream = test_stream(cpu)}};
    driver_call(t, "cuGraphLaunch", "hipGraphLaunch");
    make_current(t);
    OK(iso_stream_prepare(t->stream));
    for (size_t i = 0; i < COUNT(shapes); i++) {
        array a[2][4];
        for (int k = 0; k < 8; k++)
            a[k / 4][k % 4] =
                dense_array(both + k / 4, 1 + (k % 4 < 3), shapes[i] + (k % 4 == 3), 0);
        begin_capture(t);
        norm_step(a[0], a[0] + 1, a[0] + 2, a[0] + 3);
        void *graph = end_capture(t);
        for (int replay = 0; replay < 2; replay++) {
            float *values = host_floats(a[0]->count);
            for (int64_t j = 0; j < a[0]->count; j++)
                values[j] = (float)random_below(1000) / 100;
            array_write(a[0], values);
            array_write(a[1], values);
            DRIVER(cuGraphLaunch, hipGraphLaunch, (void *, void *), graph,
                   iso_stream_native(t->stream));
            norm_step(a[1], a[1] + 1, a[1] + 2, a[1] + 3);
            for (int k = 2; k < 4; k++)
                EXPECT_BITS(array_read(a[0] + k), array_read(a[1] + k), a[0][k].count);
        }
        DRIVER(cuGraphExecDestroy, hipGraphExecDestroy, (void *), graph);
    }
    undo_current(t);
}

/* The rows take one block, a few that wait for each other, and several launches. */
TEST(graph_replays_of_softmax_and_its_loss_read_their_inputs_anew)
{
    const target host = {.device = cpu, .stream = test_stream(cpu)};
    driver_call(t, "cuGraphLaunch", "hipGraphLaunch");
    make_current(t);
    OK(iso_stream_prepare(t->stream));
    for (int64_t n = 700; n < (t->emulated ? 20000 : 500000); n *= 25) {
        test_case("a row of %" PRId64, n);
        array x[] = {vector_of(t, n, NULL), vector_of(&host, n, NULL)};
        array label[] = {dense_array_of(t, ISO_I64, 0, NULL, 0),
                         dense_array_of(&host, ISO_I64, 0, NULL, 0)};
        array loss[] = {dense_array(t, 0, NULL, 0), dense_array(&host, 0, NULL, 0)};
        begin_capture(t);
        softmax_step(x, label, loss);
        void *graph = end_capture(t);
        for (int64_t replay = 0; replay < 2; replay++) {
            float *values = host_floats(n);
            for (int64_t i = 0; i < n; i++)
                values[i] = (float)random_below(1000) / 100;
            for (int k = 0; k < 2; k++) {
                array_write(x + k, values);
                array_write(label + k, &replay);
            }
            DRIVER(cuGraphLaunch, hipGraphLaunch, (void *, void *), graph,
                   iso_stream_native(t->stream));
            softmax_step(x + 1, label + 1, loss + 1);
            EXPECT_BITS(array_read(x), array_read(x + 1), n);
        }
        DRIVER(cuGraphExecDestroy, hipGraphExecDestroy, (void *), graph);
    }
    undo_current(t);
}

TEST(graph_captures_index_add_only_with_a_status)
{
    make_current(t);
    driver_call(t, "cuGraphLaunch", "hipGraphLaunch");
    array x = vector_of(t, 2, (float[]){0, 0});
    const array values = vector_of(t, 3, (float[]){1, 2, 4});
    array index = dense_array_of(t, ISO_I32, 1, (int64_t[]){3}, 0);
    array status = dense_array_of(t, ISO_I64, 0, NULL, 0);
    OK(iso_stream_prepare(t->stream));
    begin_capture(t);
    REFUSED(iso_index_add(t->stream, &x.view, &index.view, &values.view, 0, NULL), ISO_ERR_CAPTURE,
            "pass a status");
    OK(iso_index_add(t->stream, &x.view, &index.view, &values.view, 0, &status.view));
    void *graph = end_capture(t);
    static const int32_t replays[][3] = {{1, 0, 1}, {0, 2, 0}, {0, 0, 0}};
    for (size_t i = 0; i < COUNT(replays); i++) {
        array_write(&index, replays[i]);
        DRIVER(cuGraphLaunch, hipGraphLaunch, (void *, void *), graph,
               iso_stream_native(t->stream));
        EXPECT(*(int64_t *)array_values(&status) == (i == 1 ? 2 : 0));
    }
    EXPECT_BITS(array_read(&x), ((float[]){9, 5}), 2);
    DRIVER(cuGraphExecDestroy, hipGraphExecDestroy, (void *), graph);
    undo_current(t);
}

TEST(graph_replays_sample_and_topk_on_new_inputs)
{
    enum { N = 5000, K = 3 };
    make_current(t);
    driver_call(t, "cuGraphLaunch", "hipGraphLaunch");
    float *logits = host_floats(N);
    array x = vector_of(t, N, NULL);
    array top_p = dense_array(t, 0, NULL, 0);
    array token = dense_array_of(t, ISO_I32, 0, NULL, 0);
    array best = dense_array_of(t, ISO_I32, 1, (int64_t[]){K}, 0);
    const iso_tensor key = {.data = &(int64_t){1}, .dtype = ISO_I64};
    OK(iso_stream_prepare(t->stream));
    begin_capture(t);
    OK(iso_sample(t->stream, &token.view, NULL, &x.view, &key, NULL, NULL, NULL, &top_p.view,
                  NULL));
    OK(iso_topk(t->stream, NULL, &best.view, &x.view, 0, 0));
    void *graph = end_capture(t);
    for (int32_t peak = 17; peak < N; peak += 2400) {
        for (int32_t i = 0; i < N; i++)
            logits[i] = i == peak ? 20 : (float)-i;
        const bool valid = peak < N / 2;
        array_write(&x, logits);
        array_write(&top_p, &(float){valid ? 0.5F : 2});
        DRIVER(cuGraphLaunch, hipGraphLaunch, (void *, void *), graph,
               iso_stream_native(t->stream));
        EXPECT(*(int32_t *)array_values(&token) == (valid ? peak : -1));
        EXPECT_BITS(array_values(&best), ((int32_t[]){peak, 0, 1}), K);
    }
    DRIVER(cuGraphExecDestroy, hipGraphExecDestroy, (void *), graph);
    undo_current(t);
}

/* Each replay has the bits of a plain call on the CPU, for just the sequence's own keys. */
TEST(graph_replays_attention_while_the_cache_changes)
{
    enum { SLOTS = 2304, PAGE = 64, PAGES = SLOTS / PAGE, HEADS = 2 };
    const int64_t size = t->emulated ? 4 : 128;
    make_current(t);
    driver_call(t, "cuGraphLaunch", "hipGraphLaunch");
    const target host = {.device = cpu, .stream = test_stream(cpu)};
    uint16_t *values = test_memory(cpu, (size_t)(SLOTS * size) * sizeof *values);
    for (int64_t i = 0; i < SLOTS * size; i++)
        values[i] = (uint16_t)((test_random() & 0x81ff) | 0x3e00);
    int32_t table[PAGES];
    for (int i = 0; i < PAGES; i++)
        table[i] = i;
    const int64_t shape[] = {1, HEADS, 1, size};
    array q = dense_array_of(t, ISO_BF16, 4, shape, 0);
    array y = dense_array(t, 4, shape, 0);
    array want = dense_array(&host, 4, shape, 0);
    array cache = dense_array_of(t, ISO_BF16, 4, (int64_t[]){PAGES, 1, PAGE, size}, 0);
    array pages = dense_array_of(t, ISO_I32, 2, (int64_t[]){1, PAGES}, 0);
    array starts = dense_array_of(t, ISO_I32, 1, shape, 0);
    array lengths = dense_array_of(t, ISO_I64, 1, shape, 0);
    array_write(&q, values);
    array_write(&cache, values);
    array_write(&pages, table);
    const iso_attention_options plain = {sizeof plain, ISO_ORDER_TENSOR_CORE, .causal = 1};
    iso_attention_options options = plain;
    options.starts = &starts.view;
    options.lengths = &lengths.view;
    options.pages = &pages.view;
    OK(iso_stream_prepare(t->stream));
    begin_capture(t);
    OK(iso_attention(t->stream, &y.view, NULL, &q.view, &cache.view, &cache.view, 0.1, &options));
    void *graph = end_capture(t);
    static const int32_t bounds[][2] = {{0, 1}, {70, 2100}, {5, 0}, {0, SLOTS}, {1000, 1025}};
    for (size_t i = 0; i < COUNT(bounds); i++) {
        array_write(&starts, bounds[i]);
        array_write(&lengths, &(int64_t){bounds[i][1]});
        DRIVER(cuGraphLaunch, hipGraphLaunch, (void *, void *), graph,
               iso_stream_native(t->stream));
        const iso_tensor query = iso_tensor_dense(values, cpu, ISO_BF16, 4, shape);
        const iso_tensor keys = iso_tensor_dense(values + bounds[i][0] * size, cpu, ISO_BF16, 4,
                                                 (int64_t[]){1, 1, bounds[i][1], size});
        OK(iso_attention(host.stream, &want.view, NULL, &query, &keys, &keys, 0.1, &plain));
        EXPECT_BITS(array_read(&y), array_read(&want), want.count);
    }
    DRIVER(cuGraphExecDestroy, hipGraphExecDestroy, (void *), graph);
    undo_current(t);
}
