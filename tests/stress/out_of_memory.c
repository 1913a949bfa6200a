/* Each of the library's allocations on the host fails in turn. The linker sends them here, and ASan
 * finds what leaks. tests/rocm/failures.c does the same for a driver's calls. */
#include "../c/tour.h"

#include <errno.h>
#include <pthread.h>

static struct {
    int allocations; /* until one fails; if 0, none does */
    const void *failed_at;
    int threads; /* that may still start */
    bool refused;
} budget = {.threads = INT32_MAX};

static bool fails(const void *caller)
{
    if (!budget.allocations || --budget.allocations)
        return false;
    budget.failed_at = caller;
    return true;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t size);
int __real_posix_memalign(void **data, size_t alignment, size_t bytes);
int __real_pthread_create(pthread_t *thread, const pthread_attr_t *how, void *(*run)(void *),
                          void *context);

void *__wrap_malloc(size_t bytes)
{
    return fails(__builtin_return_address(0)) ? NULL : __real_malloc(bytes);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return fails(__builtin_return_address(0)) ? NULL : __real_calloc(count, size);
}

int __wrap_posix_memalign(void **data, size_t alignment, size_t bytes)
{
    return fails(__builtin_return_address(0)) ? ENOMEM
                                              : __real_posix_memalign(data, alignment, bytes);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *how, void *(*run)(void *),
                          void *context)
{
    if (!budget.threads) {
        budget.refused = true;
        return EAGAIN;
    }
    budget.threads--;
    return __real_pthread_create(thread, how, run, context);
}
// NOLINTEND(bugprone-reserved-identifier)

/* The pool keeps its threads, so this test comes first. */
TEST(a_call_goes_on_with_the_threads_that_could_start)
{
    if (t->device.kind != ISO_CPU)
        test_skip("only the CPU starts threads");
    const draw_call bits = {.kind = BITS, ISO_U32};
    const int64_t count = 4 * (int64_t)LONG_TOUR;
    OK(iso_set_num_threads(1));
    const void *want = drawn(t, test_rng(cpu, 1), &bits, count);
    OK(iso_set_num_threads(4));
    for (int round = 0; round < 3; round++) {
        budget.threads = round > 0;
        budget.refused = false;
        EXPECT_BITS(drawn(t, test_rng(cpu, 1), &bits, count), want, count);
        EXPECT(budget.refused && !budget.threads);
    }
    budget.threads = INT32_MAX;
}

/* Gives the status of the visit in which nothing failed. What a failed visit keeps for later is not
 * allocated again, so `nth` moves on only once the same allocation has failed twice. */
static iso_status visit_with_failures(tour *t, const stop *s, int *failures)
{
    const uint64_t before = tour_look(t);
    const void *last = NULL;
    for (int nth = 1;; ++*failures) {
        test_case("%s of %s, allocation %d", s->name, t->engine ? t->engine : "no engine", nth);
        budget.failed_at = NULL;
        budget.allocations = nth;
        const iso_status status = s->visit(t, &s->with);
        budget.allocations = 0;
        if (!budget.failed_at)
            return status;
        REFUSED(status, ISO_ERR_MEMORY, "out of memory");
        EXPECT(tour_look(t) == before);
        nth += budget.failed_at == last;
        last = budget.failed_at == last ? NULL : budget.failed_at;
    }
}

/* A generator that a failure moved would change the later stops. */
static void check_tour(const target *t, const char *engine, const stop *stops)
{
    const target fresh = {t->device, test_stream(t->device), t->emulated};
    tour strained = tour_begin(&fresh, engine, SHORT_TOUR);
    journal got = {0};
    int failures = 0;
    for (int i = 0; stops[i].name; i++) {
        got.statuses[i] = visit_with_failures(&strained, &stops[i], &failures);
        got.hashes[i] = tour_look(&strained);
    }
    tour_end(&strained);
    const target host = {.device = cpu, .stream = test_stream(cpu)};
    const journal want = reference_tour(&host, engine, SHORT_TOUR, stops);
    expect_same_journal(&got, &want, stops);
    EXPECT(failures >= 2);
}

TEST(generators_survive_each_failed_allocation)
{
    for (int e = 0; e < ENGINES; e++)
        if (!is_too_slow(t, engine_names[e]))
            check_tour(t, engine_names[e], generator_stops);
}

TEST(operators_survive_each_failed_allocation) { check_tour(t, NULL, operator_stops); }

TEST(blas_survives_each_failed_allocation)
{
    require_blas(t);
    check_tour(t, NULL, blas_stops);
}
