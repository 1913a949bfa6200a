/* Each TEST runs on the device that the command line names, or on each of that kind. */
#pragma once

#include <inttypes.h>
#include <isobit/isobit.h>
#include <stdbool.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

typedef struct target {
    iso_device device;
    iso_stream *stream; /* new for each test */
    bool emulated;      /* the stand-in, which is too slow for large cases */
} target;

extern const iso_device cpu;

/* cudaStreamPerThread and hipStreamPerThread. */
#define PER_THREAD_STREAM ((void *)2)

void test_register(const char *name, void (*run)(const target *));

#define TEST(name)                                                                                 \
    static void name(const target *t);                                                             \
    __attribute__((constructor)) static void register_##name(void) { test_register(#name, name); } \
    static void name(__attribute__((unused)) const target *t)

/* Both end the test. Only its own thread may call them. */
__attribute__((format(printf, 3, 4))) _Noreturn void test_fail(const char *file, int line,
                                                               const char *format, ...);
_Noreturn void test_skip(const char *reason);

/* Skips the test if the device has no BLAS. */
void require_blas(const target *t);

/* Names the case in hand, for a failure's message. */
__attribute__((format(printf, 1, 2))) void test_case(const char *format, ...);

void test_status(const char *file, int line, iso_status got, iso_status want, const char *words);
void test_bits(const char *file, int line, const void *got, const void *want, int64_t count,
               size_t size);

#define EXPECT(condition) ((condition) ? (void)0 : test_fail(__FILE__, __LINE__, "%s", #condition))
#define OK(call) test_status(__FILE__, __LINE__, call, ISO_OK, "")
/* The message must contain `words`. */
#define REFUSED(call, status, words) test_status(__FILE__, __LINE__, call, status, words)
/* Compares `count` values of `size` bytes, or floats. */
#define EXPECT_SAME(got, want, count, size) test_bits(__FILE__, __LINE__, got, want, count, size)
#define EXPECT_BITS(got, want, count) test_bits(__FILE__, __LINE__, got, want, count, sizeof(float))

/* A seeded stream of numbers, started afresh for each test. */
uint64_t test_random(void);
static inline int64_t random_below(int64_t limit)
{
    return (int64_t)(test_random() % (uint64_t)limit);
}

/* Memory and generators that the harness frees when the test ends. */
void *test_memory(iso_device device, size_t bytes);
iso_rng *test_engine(iso_device device, const char *engine, uint64_t seed,
                     const iso_rng_options *options);
iso_rng *test_rng(iso_device device, uint64_t seed);
void test_own(iso_rng *rng);
iso_stream *test_stream(iso_device device);
/* Frees them all now, but for the target's stream. */
void test_free_all(void);

/* memcpy for loops over values: with a constant size, it is one move and no call. */
static inline void copy_value(void *to, const void *from, size_t size)
{
    if (size == 2)
        memcpy(to, from, 2);
    else if (size == 4)
        memcpy(to, from, 4);
    else if (size == 8)
        memcpy(to, from, 8);
    else
        memcpy(to, from, size);
}

static inline uint32_t bits_of(float value)
{
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float float_of(uint32_t bits)
{
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}
