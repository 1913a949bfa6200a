/* Threads that share a generator or a stream. tests/stress has more, under TSan. */
#include "draws.h"
#include "philox_reference.h"

#include <pthread.h>
#include <stdlib.h>

enum { THREADS = 4, DRAWS = 6, LENGTH = 140000 };

typedef struct worker {
    iso_stream *stream;
    iso_rng *rng;
    array drawn[DRAWS];
    array sums;
    iso_status status;
} worker;

static void *work(void *context)
{
    worker *w = context;
    for (int i = 0; i < DRAWS && !w->status; i++)
        w->status = iso_random_uniform(w->stream, &w->drawn[i].view, w->rng, 0, 1, NULL);
    w->status = w->status ? w->status : iso_cumsum(w->stream, &w->sums.view, &w->sums.view, 0, 0);
    w->status = w->status ? w->status : iso_stream_synchronize(w->stream);
    return NULL;
}

static void run_workers(worker *workers)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        EXPECT(pthread_create(&threads[i], NULL, work, &workers[i]) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static int by_bits(const void *a, const void *b) { return memcmp(a, b, sizeof(float)); }

/* XORWOW's tiles may serve the calls in different orders, so only the set of values is fixed. */
TEST(threads_that_share_any_engine_get_each_value_once)
{
    enum { SIZE = 131072 / 8, CALLS = THREADS * DRAWS };
    static const char *const engines[] = {"tensorflow", "curand-xorwow", "rocrand-xorwow",
                                          "torch-cuda", "torch-cpu",     "jax"};
    const target host = {.device = cpu, .stream = test_stream(cpu)};
    for (size_t e = 0; e < COUNT(engines); e++) {
        test_case("%s", engines[e]);
        const uint64_t seed = 0 - 256 * (uint64_t)SIZE * CALLS / 2; /* a carry comes midway */
        iso_rng *rng = any_engine(t->device, engines[e], seed);
        iso_rng *plain = any_engine(cpu, engines[e], seed);
        worker workers[THREADS];
        for (int i = 0; i < THREADS; i++) {
            workers[i] = (worker){test_stream(t->device), rng, .sums = vector_of(t, 0, NULL)};
            for (int d = 0; d < DRAWS; d++)
                workers[i].drawn[d] = vector_of(t, SIZE, NULL);
        }
        run_workers(workers);
        float *got = host_floats((int64_t)CALLS * SIZE);
        float *want = host_floats((int64_t)CALLS * SIZE);
        for (size_t call = 0; call < CALLS; call++) {
            OK(workers[call / DRAWS].status);
            memcpy(got + call * SIZE, array_read(&workers[call / DRAWS].drawn[call % DRAWS]),
                   SIZE * sizeof *got);
            memcpy(want + call * SIZE,
                   drawn(&host, plain, &(draw_call){UNIFORM, ISO_F32, .b = 1}, SIZE),
                   SIZE * sizeof *want);
        }
        qsort(got, (size_t)CALLS * SIZE, sizeof *got, by_bits);
        qsort(want, (size_t)CALLS * SIZE, sizeof *want, by_bits);
        EXPECT_BITS(got, want, (int64_t)CALLS * SIZE);
        expect_same_state(t, rng, plain);
    }
}

TEST(threads_that_share_a_generator_and_a_stream_get_separate_values)
{
    enum { SIZE = 8192 };
    worker workers[THREADS];
    iso_rng *rng = test_rng(t->device, 6);
    float *steps = host_floats(LENGTH);
    for (int i = 0; i < THREADS; i++) {
        for (int k = 0; k < LENGTH; k++)
            steps[k] = (float)(i + 1);
        workers[i] = (worker){.stream = i % 2 ? t->stream : test_stream(t->device),
                              .rng = rng,
                              .sums = vector_of(t, LENGTH, steps)};
        for (int d = 0; d < DRAWS; d++)
            workers[i].drawn[d] = vector_of(t, SIZE, NULL);
    }
    run_workers(workers);

    const float *whole = reference_uniforms(6, 0, (int64_t)THREADS * DRAWS * SIZE);
    uint32_t seen = 0;
    for (int i = 0; i < THREADS; i++) {
        OK(workers[i].status);
        EXPECT(array_read(&workers[i].sums)[LENGTH - 1] == (float)((i + 1) * LENGTH));
        for (int d = 0; d < DRAWS; d++) {
            const float *y = array_read(&workers[i].drawn[d]);
            for (int64_t part = 0; part < (int64_t)THREADS * DRAWS; part++)
                seen |= (uint32_t)(memcmp((const void *)y, (const void *)(whole + part * SIZE),
                                          SIZE * sizeof(float)) == 0)
                        << part;
        }
    }
    EXPECT(seen == (1U << THREADS * DRAWS) - 1);
}
