/* Checks that every float32 input of each function gives the correctly rounded result. An
 * activation must be within 2 ulp, with the same bits on each device.
 *
 *     isobit_sweep [--stride N] [--only FUNCTION] DEVICE...
 *
 * libm's double result decides, unless it is too near a tie. Then MPFR does. The lines that start
 * with "hard" have the inputs nearest to a tie, in the form of tests/vectors/near-ties.txt. */
#include "judge.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A band is the inputs of one sign and eight exponents. */
enum { CHUNK = 1 << 20, MOST_DEVICES = 8, MOST_THREADS = 256, BAND_SHIFT = 26, BANDS = 64 };

typedef struct sweep {
    const reference *f;
    iso_device devices[MOST_DEVICES];
    int device_count;
    int64_t stride, count;
    atomic_llong next, settled, wrong[MOST_DEVICES];
    pthread_mutex_t lock;
    double worst; /* of an activation, in ulps */
    uint32_t hardest[BANDS];
    double from_tie[BANDS]; /* in ulps */
} sweep;

static void require(iso_status status)
{
    if (status) {
        (void)fprintf(stderr, "isobit_sweep: %s\n", iso_last_error());
        exit(2);
    }
}

static uint32_t settle(sweep *s, uint32_t input)
{
    const double x = float_of(input);
    const uint64_t bits = correct_bits(s->f, ISO_F32, &x);
    s->settled++;
    const double from_tie = 0.5 - ulp_error(s->f, ISO_F32, &x, bits, 0);
    pthread_mutex_lock(&s->lock);
    if (from_tie < s->from_tie[input >> BAND_SHIFT]) {
        s->from_tie[input >> BAND_SHIFT] = from_tie;
        s->hardest[input >> BAND_SHIFT] = input;
    }
    pthread_mutex_unlock(&s->lock);
    return (uint32_t)bits;
}

static void want_rounded(sweep *s, int64_t count, uint32_t (*values)[CHUNK])
{
    screen *const rough = screen_of(s->f);
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        const bool passes = rough && passes_screen(ISO_F32, rough(float_of(values[0][i])), &bits);
        values[1][i] = passes ? (uint32_t)bits : settle(s, values[0][i]);
    }
}

/* Wants what the first device gave, if that is within the bound. */
static void want_near(sweep *s, int64_t count, uint32_t (*values)[CHUNK])
{
    screen *const rough = screen_of(s->f);
    double worst = 0;
    for (int64_t i = 0; i < count; i++) {
        const double value = rough(float_of(values[0][i]));
        const uint32_t nearest = (uint32_t)nearest_bits(ISO_F32, value);
        const uint32_t got = values[1][i] = values[2][i];
        if (got == nearest)
            continue;
        const double ulp = ldexp(1, (int)fmax(logb(value), -126) - 23);
        const double error = fabs(float_of(got) - value) / ulp;
        if (error < 2 - 0x1p24 * SCREEN_ERROR && (got ^ nearest) >> 31 == 0)
            worst = fmax(worst, error);
        else
            values[1][i] = nearest;
    }
    pthread_mutex_lock(&s->lock);
    s->worst = fmax(s->worst, worst);
    pthread_mutex_unlock(&s->lock);
}

static void compare(sweep *s, int device, int64_t count, uint32_t (*values)[CHUNK])
{
    for (int64_t i = 0; i < count; i++)
        if (values[2][i] != values[1][i] && s->wrong[device]++ < 10)
            printf("%s(%08x) gave %08x, not %08x\n", s->f->name, values[0][i], values[2][i],
                   values[1][i]);
}

static void *check_chunks(void *context)
{
    sweep *s = context;
    uint32_t(*values)[CHUNK] = malloc(3 * sizeof *values); /* inputs, wanted and got */
    iso_stream *streams[MOST_DEVICES] = {0};
    iso_tensor work[MOST_DEVICES] = {0};
    if (!values)
        abort();
    const int devices = s->device_count;
    for (int d = 0; d < devices; d++) {
        work[d] = (iso_tensor){.device = s->devices[d], .dtype = ISO_F32};
        require(iso_stream_create(&streams[d], s->devices[d]));
        require(iso_malloc(&work[d].data, s->devices[d], ISO_MEMORY_DEVICE, 2 * sizeof *values));
    }
    for (int64_t first; (first = atomic_fetch_add(&s->next, CHUNK)) < s->count;) {
        const int64_t count = s->count - first < CHUNK ? s->count - first : CHUNK;
        for (int64_t i = 0; i < count; i++)
            values[0][i] = (uint32_t)((first + i) * s->stride);
        for (int d = 0; d < devices; d++) {
            require(evaluate(s->f, streams[d], work[d], count, values[0], values[2]));
            if (d == 0)
                (is_activation(s->f) ? want_near : want_rounded)(s, count, values);
            if (memcmp(values[1], values[2], (size_t)count * sizeof **values) != 0)
                compare(s, d, count, values);
        }
    }
    for (int d = 0; d < devices; d++) {
        require(iso_free(work[d].data, s->devices[d], ISO_MEMORY_DEVICE));
        require(iso_stream_destroy(streams[d]));
    }
    free(values);
    mpfr_free_cache();
    return NULL;
}

/* Gives the number of wrong results. */
static long long check_function(sweep s, char **device_names)
{
    for (int band = 0; band < BANDS; band++)
        s.from_tie[band] = 0x1p-23;
    pthread_t threads[MOST_THREADS];
    const long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    int started = 0;
    while (started + 1 < cpus && started < MOST_THREADS &&
           !pthread_create(&threads[started], NULL, check_chunks, &s))
        started++;
    check_chunks(&s);
    while (started)
        pthread_join(threads[--started], NULL);

    printf("%-10s %" PRId64 " inputs, ", s.f->name, s.count);
    if (is_activation(s.f))
        printf("at worst %.3f ulp", s.worst);
    else
        printf("%lld settled by MPFR", (long long)s.settled);
    long long wrong = 0;
    for (int d = 0; d < s.device_count; d++) {
        printf(", %lld wrong on %s", (long long)s.wrong[d], device_names[d]);
        wrong += s.wrong[d];
    }
    for (int band = 0, shown = 0; band < BANDS; band++) {
        if (s.hardest[band] && !shown++)
            printf("\nhard %s", s.f->name);
        if (s.hardest[band])
            printf(" %08x", s.hardest[band]);
    }
    printf("\n");
    (void)fflush(stdout);
    return wrong;
}

int main(int count, char **words)
{
    sweep s = {.stride = 1, .lock = PTHREAD_MUTEX_INITIALIZER};
    const reference *only = NULL;
    bool valid = true;
    for (count--, words++; count > 1 && words[0][0] == '-'; count -= 2, words += 2) {
        if (!strcmp(words[0], "--stride"))
            s.stride = strtoll(words[1], NULL, 10);
        else
            valid &= !strcmp(words[0], "--only") && (only = reference_named(words[1])) &&
                     only->inputs == 1;
    }
    if (!valid || s.stride < 1 || count < 1 || count > MOST_DEVICES) {
        (void)fputs("usage: isobit_sweep [--stride N] [--only FUNCTION] DEVICE...\n"
                    "The function takes one input. A device is cpu, cuda:0 or the like.\n",
                    stderr);
        return 2;
    }
    s.count = UINT32_MAX / s.stride + 1;
    for (; s.device_count < count; s.device_count++)
        require(iso_device_parse(words[s.device_count], &s.devices[s.device_count]));
    long long wrong = 0;
    for (s.f = references; s.f < references + reference_count; s.f++)
        if (s.f->inputs == 1 && (!only || s.f == only))
            wrong += check_function(s, words);
    return wrong != 0;
}
