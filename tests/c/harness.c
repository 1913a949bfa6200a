#include "harness.h"

#include <malloc.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum outcome { PASSED, FAILED, SKIPPED };

const iso_device cpu = {ISO_CPU, 0};

static struct {
    const char *name;
    void (*run)(const target *);
} tests[256];
static size_t test_count;

static struct owned {
    iso_device device;
    void *memory;
    iso_rng *rng;
    iso_stream *stream;
} owned[4096];
static size_t owned_count;

static jmp_buf ended;
static char running[128];
static char case_name[512];
static uint64_t random_state;

void test_register(const char *name, void (*run)(const target *))
{
    tests[test_count].name = name;
    tests[test_count++].run = run;
}

// NOLINTBEGIN(clang-analyzer-valist.Uninitialized): it misses va_start in a file's second build
void test_fail(const char *file, int line, const char *format, ...)
{
    printf("FAILED %s at %s:%d [%s]: ", running, file, line, case_name);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    longjmp(ended, FAILED);
}

void test_skip(const char *reason)
{
    printf("skipped %s: %s\n", running, reason);
    longjmp(ended, SKIPPED);
}

void require_blas(const target *t)
{
    const char *name = NULL;
    if (iso_blas_library(t->device.kind, &name) != ISO_OK)
        test_skip(iso_last_error());
}

void test_case(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(case_name, sizeof case_name, format, arguments);
    va_end(arguments);
}
// NOLINTEND(clang-analyzer-valist.Uninitialized)

void test_status(const char *file, int line, iso_status got, iso_status want, const char *words)
{
    if (got != want || !strstr(iso_last_error(), words))
        test_fail(file, line, "got %s \"%s\"; wanted %s \"%s\"", iso_status_name(got),
                  got ? iso_last_error() : "", iso_status_name(want), words);
}

void test_bits(const char *file, int line, const void *got, const void *want, int64_t count,
               size_t size)
{
    if (!count || memcmp(got, want, (size_t)count * size) == 0)
        return;
    for (size_t i = 0;; i++) {
        uint64_t bits[2] = {0};
        memcpy(bits, (const char *)got + i * size, size);
        memcpy(bits + 1, (const char *)want + i * size, size);
        if (bits[0] != bits[1])
            test_fail(file, line, "value %zu has the bits %" PRIx64 "; wanted %" PRIx64, i, bits[0],
                      bits[1]);
    }
}

uint64_t test_random(void)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (random_state ^ random_state >> 32) * 0xd6e8feb86659fd93U >> 8;
}

static struct owned *own(iso_device device)
{
    EXPECT(owned_count < COUNT(owned));
    owned[owned_count] = (struct owned){.device = device};
    return &owned[owned_count++];
}

void *test_memory(iso_device device, size_t bytes)
{
    struct owned *o = own(device);
    OK(iso_malloc(&o->memory, device, ISO_MEMORY_DEVICE, bytes ? bytes : 1));
    return o->memory;
}

iso_rng *test_engine(iso_device device, const char *engine, uint64_t seed,
                     const iso_rng_options *options)
{
    struct owned *o = own(device);
    OK(iso_rng_create(&o->rng, device, engine, seed, options));
    return o->rng;
}

iso_rng *test_rng(iso_device device, uint64_t seed)
{
    return test_engine(device, NULL, seed, NULL);
}
void test_own(iso_rng *rng) { own(cpu)->rng = rng; }

iso_stream *test_stream(iso_device device)
{
    struct owned *o = own(device);
    OK(iso_stream_create(&o->stream, device));
    return o->stream;
}

void test_free_all(void)
{
    while (owned_count) {
        const struct owned *o = &owned[--owned_count];
        iso_free(o->memory, o->device, ISO_MEMORY_DEVICE);
        iso_rng_destroy(o->rng);
        iso_stream_destroy(o->stream);
    }
}

static enum outcome run_guarded(size_t index, target *t)
{
    switch (setjmp(ended)) {
    case PASSED:
        OK(iso_stream_create(&t->stream, t->device));
        tests[index].run(t);
        OK(iso_stream_synchronize(t->stream));
        return PASSED;
    case SKIPPED:
        return SKIPPED;
    default:
        return FAILED;
    }
}

static enum outcome run(size_t index, iso_device device)
{
    iso_device_info info = {.size = sizeof info};
    iso_device_describe(device, &info);
    target t = {.device = device, .emulated = strcmp(info.model, "stand-in") == 0};
    snprintf(running, sizeof running, "%s on %s", tests[index].name, info.name);
    case_name[0] = 0;
    random_state = (uint64_t)device.index;
    const enum outcome outcome = run_guarded(index, &t);
    test_free_all();
    iso_stream_destroy(t.stream);
    iso_set_num_threads(0);
    return outcome;
}

int main(int argc, char **argv)
{
    iso_device device;
    int devices = 0;
    if (argc < 2) {
        fputs("usage: isobit_tests cpu|cuda[:N]|hip[:N] [PART OF A TEST'S NAME]\n", stderr);
        return 2;
    }
    if (iso_device_parse(argv[1], &device) || iso_device_count(device.kind, &devices)) {
        fprintf(stderr, "%s\n", iso_last_error());
        return 1;
    }
    /* Freed memory is used again: new pages would take a fifth of the suite's time. */
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    setvbuf(stdout, NULL, _IOLBF, 0);
    int counts[3] = {0};
    const int end = strchr(argv[1], ':') ? device.index + 1 : devices;
    for (; device.index < end; device.index++) {
        iso_device_info info = {.size = sizeof info};
        if (iso_device_describe(device, &info) == ISO_ERR_UNAVAILABLE) {
            printf("skipped a card: %s\n", iso_last_error());
            continue;
        }
        for (size_t i = 0; i < test_count; i++)
            if (argc < 3 || strstr(tests[i].name, argv[2]))
                counts[run(i, device)]++;
    }
    printf("%d passed, %d failed, %d skipped\n", counts[PASSED], counts[FAILED], counts[SKIPPED]);
    return counts[FAILED] || !counts[PASSED];
}
