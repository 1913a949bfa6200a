/* One wrapper of the per-thread default stream, which is another stream in each thread. */
#include "arrays.h"

#include <pthread.h>

enum { LONG_LINE = 140000, THREADS = 4 }; /* the line needs scratch */

typedef struct job {
    iso_stream *stream;
    array x, y;
    int repeats;
    bool with_blas;
    iso_status status;
    pthread_t thread;
} job;

static iso_stream *wrap_per_thread(const target *t)
{
    iso_stream *stream = NULL;
    if (t->device.kind == ISO_CPU)
        test_skip("only GPUs have this");
    OK(iso_stream_wrap(&stream, t->device, PER_THREAD_STREAM));
    return stream;
}

/* x is `value` throughout, and y is 0. */
static job new_job(const target *t, iso_stream *stream, float value)
{
    float *values = memset(host_floats(LONG_LINE), 0, LONG_LINE * sizeof(float));
    job j = {.stream = stream, .y = vector_of(t, LONG_LINE, values), .repeats = 1};
    for (int i = 0; i < LONG_LINE; i++)
        values[i] = value;
    j.x = vector_of(t, LONG_LINE, values);
    OK(iso_stream_synchronize(t->stream));
    return j;
}

static void *queue(void *context)
{
    job *j = context;
    for (int i = 0; i < j->repeats && j->status == ISO_OK; i++)
        j->status = j->with_blas ? iso_blas_axpy(j->stream, &j->y.view, &j->x.view, iso_real(1))
                                 : iso_cumsum(j->stream, &j->y.view, &j->x.view, 0, 0);
    return NULL;
}

static void expect_result(job *j, float value)
{
    EXPECT(j->status == ISO_OK);
    const float *y = array_read(&j->y);
    for (int i = 0; i < LONG_LINE; i++)
        EXPECT(y[i] == value * (float)(j->with_blas ? j->repeats : i + 1));
}

/* Only this thread's stream is waited for. Its work came last, so the others' must be done too. */
static void run_threads(const target *t, iso_stream *stream, bool with_blas)
{
    job jobs[THREADS + 1];
    for (int i = 0; i <= THREADS; i++) {
        jobs[i] = new_job(t, stream, (float)(i + 1));
        jobs[i].with_blas = with_blas;
        jobs[i].repeats = t->emulated ? 1 : 200;
    }
    for (int i = 0; i < THREADS; i++)
        EXPECT(!pthread_create(&jobs[i].thread, NULL, queue, &jobs[i]));
    for (int i = 0; i < THREADS; i++)
        pthread_join(jobs[i].thread, NULL);
    queue(&jobs[THREADS]);
    OK(iso_stream_synchronize(stream));
    for (int i = 0; i <= THREADS; i++)
        expect_result(&jobs[i], (float)(i + 1));
    OK(iso_stream_destroy(stream));
}

TEST(per_thread_streams_use_the_cached_scratch_in_order)
{
    run_threads(t, wrap_per_thread(t), false);
}

TEST(per_thread_streams_use_a_workspace_in_order)
{
    enum { BYTES = 1 << 16 };
    iso_stream *stream = wrap_per_thread(t);
    OK(iso_stream_set_workspace(stream, test_memory(t->device, BYTES), BYTES));
    run_threads(t, stream, false);
}

TEST(per_thread_streams_use_the_blas_handle_in_order)
{
    require_blas(t);
    run_threads(t, wrap_per_thread(t), true);
}
