/* Sixteen threads at once, under TSan. They go before the serial run that they are compared with,
 * so that they also race to whatever is set up on first use. */
#include "../c/tour.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { THREADS = 16, SCRATCH_BYTES = 1 << 24 };

typedef struct worker {
    void (*work)(struct worker *);
    pthread_barrier_t *start;
    tour tour;
    const stop *stops;
    journal journal;
    iso_status status;
    uint64_t sum;
    iso_gemm_algorithm best;
} worker;

static void *start_together(void *context)
{
    worker *w = context;
    pthread_barrier_wait(w->start);
    w->work(w);
    return NULL;
}

static void run_workers(worker *workers, void (*work)(worker *))
{
    pthread_t threads[THREADS];
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, THREADS);
    OK(iso_set_num_threads(3));
    for (int i = 0; i < THREADS; i++) {
        workers[i].work = work;
        workers[i].start = &start;
        EXPECT(pthread_create(&threads[i], NULL, start_together, &workers[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&start);
}

/* One buffer serves a stream, whose calls must run one at a time. */
static void *acquire(void *context, iso_stream *stream, size_t bytes)
{
    (void)stream;
    return bytes <= SCRATCH_BYTES ? context : NULL;
}

static void release(void *context, iso_stream *stream, void *data)
{
    (void)context;
    (void)stream;
    (void)data;
}

/* Four threads share a default stream, four one with a workspace, and four one with an allocator.
 * The rest have their own. */
static void assign_streams(const target *t, target *targets)
{
    for (int i = 0; i < THREADS; i++) {
        targets[i] = *t;
        targets[i].stream = i < 4 || i % 4 == 3 ? test_stream(t->device) : targets[i % 4].stream;
    }
    const iso_allocator allocator = {sizeof allocator, test_memory(t->device, SCRATCH_BYTES),
                                     acquire, release};
    OK(iso_stream_set_workspace(targets[1].stream, test_memory(t->device, SCRATCH_BYTES),
                                SCRATCH_BYTES));
    OK(iso_stream_set_allocator(targets[2].stream, &allocator));
}

static void make_tour(worker *w) { w->journal = tour_make(&w->tour, w->stops); }

/* On the CPU, the first `long_tours` threads also compete for the pool. */
static void check_tours(const target *t, const stop *stops, int long_tours)
{
    target targets[THREADS];
    worker workers[THREADS];
    assign_streams(t, targets);
    for (int i = 0; i < THREADS; i++) {
        const char *engine = stops == generator_stops ? engine_names[i % ENGINES] : NULL;
        workers[i] = (worker){.stops = stops};
        workers[i].tour =
            tour_begin(&targets[i], engine && is_too_slow(t, engine) ? "curand-xorwow" : engine,
                       i < long_tours && !t->emulated ? LONG_TOUR : SHORT_TOUR);
    }
    run_workers(workers, make_tour);
    const target host = {.device = cpu, .stream = test_stream(cpu)};
    for (worker *w = workers; w < workers + THREADS; w++) {
        const worker *alike = workers;
        while (alike->tour.engine != w->tour.engine || alike->tour.y.shape[0] != w->tour.y.shape[0])
            alike++;
        test_case("thread %td", w - workers);
        const journal want = alike < w
                                 ? alike->journal
                                 : reference_tour(&host, w->tour.engine, w->tour.y.shape[0], stops);
        expect_same_journal(&w->journal, &want, stops);
        tour_end(&w->tour);
    }
}

TEST(threads_run_every_operator) { check_tours(t, operator_stops, 4); }

TEST(threads_run_their_own_generators) { check_tours(t, generator_stops, 1); }

TEST(threads_run_blas)
{
    require_blas(t);
    check_tours(t, blas_stops, 0);
}

/* The sum does not depend on which draw got which value. */
static void draw_and_sum(worker *w)
{
    tour *t = &w->tour;
    w->status = iso_random_uniform(t->stream, &t->y, t->rng, 0, 1, NULL);
    tour_look(t);
    for (int64_t i = 0; i < t->y.shape[0]; i++)
        w->sum += (uint64_t)t->seen[i] * t->seen[i];
}

TEST(threads_that_share_a_generator_get_each_value_once)
{
    const target host = {.device = cpu, .stream = test_stream(cpu)};
    const int64_t count = 4 * (int64_t)SHORT_TOUR;
    target targets[THREADS];
    assign_streams(t, targets);
    worker workers[THREADS];
    worker serial = {.tour = tour_begin(&host, NULL, count)};
    for (int i = 0; i < THREADS; i++)
        workers[i] = (worker){.tour = tour_begin(&targets[i], NULL, count)};
    for (const char *const *engine = engine_names; engine < engine_names + ENGINES; engine++) {
        if (is_too_slow(t, *engine))
            continue;
        test_case("%s", *engine);
        iso_rng *shared = any_engine(t->device, *engine, 7);
        serial.tour.rng = any_engine(cpu, *engine, 7);
        for (int i = 0; i < THREADS; i++)
            workers[i].tour.rng = shared;
        run_workers(workers, draw_and_sum);
        uint64_t sum = 0;
        for (int i = 0; i < THREADS; i++) {
            draw_and_sum(&serial);
            OK(workers[i].status);
            sum += workers[i].sum;
        }
        EXPECT(sum == serial.sum);
        const draw_call next = {UNIFORM, ISO_F32, .b = 1};
        EXPECT_BITS(drawn(t, shared, &next, 99), drawn(&host, serial.tour.rng, &next, 99), 99);
    }
}

/* Threads with as many rows have one key. */
static void tune(worker *w)
{
    const tour *t = &w->tour;
    const int64_t rows = t->y.shape[0] / SHORT_TOUR;
    const iso_tensor a =
        iso_tensor_dense(t->x.data, t->x.device, ISO_F32, 2, (int64_t[]){rows, rows});
    const iso_tensor c = iso_tensor_dense(t->y.data, t->y.device, ISO_F32, 2, a.shape);
    w->status = iso_blas_gemm_tune(t->stream, &c, &a, &a, NULL, &w->best);
}

TEST(threads_share_the_tuning_cache)
{
    require_blas(t);
    const int cache = memfd_create("cache", 0);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", cache);
    setenv("ISOBIT_TUNE_CACHE", path, 1);
    target targets[THREADS];
    worker workers[THREADS];
    assign_streams(t, targets);
    for (int i = 0; i < THREADS; i++)
        workers[i] =
            (worker){.tour = tour_begin(&targets[i], NULL, (int64_t)(1 + i % 3) * SHORT_TOUR)};
    run_workers(workers, tune);
    const off_t length = lseek(cache, 0, SEEK_END);
    EXPECT((length > 0) == (t->device.kind != ISO_CPU)); /* which has only the default */
    for (int i = 0; i < THREADS; i++)
        OK(workers[i].status);
    run_workers(workers, tune);
    for (int i = 0; i < THREADS; i++) {
        OK(workers[i].status);
        EXPECT_SAME(&workers[i].best, &workers[i % 3].best, 12, sizeof(uint64_t));
    }
    EXPECT(lseek(cache, 0, SEEK_END) == length);
    close(cache);
}
