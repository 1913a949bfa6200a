/* A forked child goes on with its parent's CPU streams and generators. */
#include "tour.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* One round of rocRAND's engines, and several tasks of any other. */
enum { DRAWN = 1 << 17 };

static void require_cpu(const target *t)
{
    if (t->device.kind != ISO_CPU)
        test_skip("GPU drivers do not survive fork");
    OK(iso_set_num_threads(3));
}

/* Whether a child finds that check(context) holds. One that hangs is ended. */
static bool holds_in_child(bool (*check)(void *), void *context)
{
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(!check(context));
    }
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
}

typedef struct rerun {
    tour tour;
    const stop *stops;
    journal want;
} rerun;

static bool tour_is_plain(void *context)
{
    rerun *r = context;
    const journal got = tour_make(&r->tour, r->stops);
    return memcmp(&got, &r->want, sizeof got) == 0;
}

static rerun plan_rerun(const target *t, const char *engine, int64_t count, const stop *stops)
{
    return (rerun){tour_begin(t, engine, count), stops, reference_tour(t, engine, count, stops)};
}

TEST(a_forked_child_has_the_pool_and_every_operator)
{
    require_cpu(t);
    rerun r = plan_rerun(t, NULL, LONG_TOUR, operator_stops);
    EXPECT(holds_in_child(tour_is_plain, &r) && tour_is_plain(&r));
}

TEST(a_forked_child_has_blas)
{
    require_cpu(t);
    require_blas(t);
    rerun r = plan_rerun(t, NULL, SHORT_TOUR, blas_stops);
    EXPECT(holds_in_child(tour_is_plain, &r) && tour_is_plain(&r));
}

/* ---- While another thread is in a call ---- */

typedef struct busy {
    tour tour;
    atomic_int calls;
    atomic_bool done;
    iso_rng *rng, *plain;
} busy;

static void *draw_until_done(void *context)
{
    busy *b = context;
    while (!b->done && !iso_random_uniform(b->tour.stream, &b->tour.y, b->rng, 0, 1, NULL))
        b->calls++;
    b->calls = INT32_MAX;
    return NULL;
}

static uint64_t next_hash(tour *t, iso_rng *rng)
{
    return iso_random_uniform(t->stream, &t->y, rng, 0, 1, NULL) ? 0 : tour_look(t);
}

/* A draw that was under way has happened wholly or not at all. */
static bool draws_on_from_a_whole_call(void *context)
{
    busy *b = context;
    const uint64_t got = next_hash(&b->tour, b->rng);
    for (int call = 0; call < b->calls; call++)
        iso_random_uniform(b->tour.stream, &b->tour.y, b->plain, 0, 1, NULL);
    const uint64_t without = next_hash(&b->tour, b->plain);
    return got && (got == without || got == next_hash(&b->tour, b->plain));
}

TEST(a_forked_child_can_use_a_generator_that_a_thread_was_drawing_from)
{
    require_cpu(t);
    for (int e = 0; e < ENGINES; e++) {
        test_case("%s", engine_names[e]);
        busy b = {tour_begin(t, NULL, DRAWN), .rng = any_engine(cpu, engine_names[e], 1),
                  .plain = any_engine(cpu, engine_names[e], 1)};
        pthread_t thread;
        EXPECT(pthread_create(&thread, NULL, draw_until_done, &b) == 0);
        while (!b.calls)
            sched_yield();
        const bool held = b.calls < INT32_MAX && holds_in_child(draws_on_from_a_whole_call, &b);
        b.done = true;
        pthread_join(thread, NULL);
        EXPECT(held);
    }
}

typedef struct stalled {
    tour tour;
    atomic_bool entered, released;
    iso_status status;
} stalled;

/* The first caller stays here, with the stream held. */
static void *acquire(void *context, iso_stream *stream, size_t bytes)
{
    (void)stream;
    stalled *s = context;
    for (const bool first = !atomic_exchange(&s->entered, true); first && !s->released;)
        usleep(1000);
    return malloc(bytes);
}

static void release(void *context, iso_stream *stream, void *data)
{
    (void)context;
    (void)stream;
    free(data);
}

static void *multiply(void *context)
{
    stalled *s = context;
    const iso_tensor a = iso_tensor_dense(s->tour.x.data, cpu, ISO_F32, 2, (int64_t[]){8, 8});
    const iso_tensor c = iso_tensor_dense(s->tour.y.data, cpu, ISO_F32, 2, a.shape);
    s->status = iso_matmul(s->tour.stream, &c, &a, &a);
    return NULL;
}

TEST(a_forked_child_can_use_a_stream_that_a_thread_was_holding)
{
    require_cpu(t);
    rerun r = plan_rerun(t, NULL, SHORT_TOUR, operator_stops);
    stalled s = {.tour = tour_begin(t, NULL, SHORT_TOUR)};
    const iso_allocator allocator = {sizeof allocator, &s, acquire, release};
    OK(iso_stream_set_allocator(t->stream, &allocator));
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, multiply, &s) == 0);
    while (!s.entered)
        sched_yield();
    const bool held = holds_in_child(tour_is_plain, &r);
    s.released = true;
    pthread_join(thread, NULL);
    OK(s.status);
    EXPECT(held && tour_is_plain(&r));
}
