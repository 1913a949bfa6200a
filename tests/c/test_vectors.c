/* Other libraries' streams. tests/vectors/README.md gives the files' format and the tolerances. */
#include "draws.h"
#include "floats.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct vector_file {
    const char *engine;
    double tolerances[2]; /* of a float32 and a float64 normal */
    double central[2];    /* those within 3 std, if they are less */
} vector_file;

/* The text after " name=", or `otherwise`. */
static const char *field(const char *line, const char *name, const char *otherwise)
{
    char key[32];
    const int length = snprintf(key, sizeof key, " %s=", name);
    const char *found = strstr(line, key);
    return found ? found + length : otherwise;
}

static uint64_t whole(const char *line, const char *name)
{
    return strtoull(field(line, name, "0"), NULL, 10);
}

static bool starts(const char *text, const char *with)
{
    return strncmp(text, with, strlen(with)) == 0;
}

static draw_call read_call(const char *line)
{
    static const char *const kinds[] = {"bits", "uniform", "normal", "truncated", "integers"};
    static const char *const dtypes[] = {"i32", "u32", "i64", "u64", "f16", "bf16", "f32", "f64"};
    draw_call call = {
        .cuts = {strtod(field(line, "low", "-2"), NULL), strtod(field(line, "high", "2"), NULL)},
        .min = (int64_t)whole(line, "low"),
        .max = (int64_t)(whole(line, "high") - 1)};
    while (!starts(line, kinds[call.kind]))
        EXPECT(++call.kind < COUNT(kinds));
    for (size_t i = 0; i < COUNT(dtypes); i++)
        if (starts(field(line, "dtype", ""), dtypes[i]))
            call.dtype = (iso_dtype)(ISO_I32 + i);
    call.a = strtod(field(line, call.kind == UNIFORM ? "low" : "mean", "0"), NULL);
    call.b = strtod(field(line, call.kind == UNIFORM ? "high" : "std", "1"), NULL);
    return call;
}

static void check_draw(const target *t, const vector_file *file, iso_rng *rng, char *line)
{
    const draw_call call = read_call(line);
    const size_t size = iso_dtype_size(call.dtype);
    const char *at =
        (char *)drawn(t, rng, &call, (int64_t)whole(line, "n")) + whole(line, "at") * size;
    for (char *word = strchr(line, ':') + 1; *word == ' '; at += size) {
        const uint64_t want = strtoull(word, &word, 16);
        uint64_t got = 0;
        memcpy(&got, at, size);
        if (call.kind != NORMAL && call.kind != TRUNCATED) {
            EXPECT_SAME(&got, &want, 1, 8);
            continue;
        }
        const double value = value_of(call.dtype, want);
        const double *tolerances =
            fabs(value) < 3 && *file->central ? file->central : file->tolerances;
        EXPECT(fabs(value_of(call.dtype, got) - value) <=
               tolerances[call.dtype == ISO_F64] * call.b +
                   ldexp(3 * (fabs(value) + fabs(call.a)), -fraction_bits(call.dtype)));
    }
}

/* jax's line has the two halves of the last word, and the others start at the first. */
static void check_state(const target *t, const char *engine, iso_rng *rng, char *line)
{
    size_t size = 0;
    const char *at = (char *)state_of(t->stream, rng, &size) + 32;
    const bool halves = starts(engine, "jax");
    at += halves ? 20 : 0;
    for (char *word = strchr(line, ':') + 1; *word == ' '; at += halves ? -4 : 8)
        EXPECT_SAME(at, &(uint64_t){strtoull(word, &word, 16)}, 1, halves ? 4 : 8);
}

static iso_rng *start_case(const target *t, const char *engine, const char *line)
{
#define OPTION(name) .name = whole(line, #name)
    const iso_rng_options options = {sizeof options,         OPTION(offset), OPTION(counter_lo),
                                     OPTION(counter_hi),     OPTION(key),    OPTION(sm_count),
                                     OPTION(threads_per_sm), OPTION(reuse)};
    iso_rng *rng = test_engine(t->device, engine, whole(line, "seed"), &options);
    if (field(line, "fold_in", NULL))
        OK(iso_rng_fold_in(t->stream, rng, (uint32_t)whole(line, "fold_in")));
    iso_rng *children[1000];
    const size_t count = whole(line, "split");
    OK(count ? iso_rng_spawn(t->stream, rng, children, count) : ISO_OK);
    for (size_t i = 0; i < count; i++) {
        if (i == whole(line, "child"))
            test_own(children[i]);
        else
            OK(iso_rng_destroy(children[i]));
    }
    return count ? children[whole(line, "child")] : rng;
}

/* The stand-in is slow, so each of its devices takes every `share`-th case. */
static void check_file(const target *t, const vector_file *file, int share)
{
    char line[2048];
    snprintf(line, sizeof line, "%s/%s.txt", VECTORS, file->engine);
    FILE *text = fopen(line, "r");
    EXPECT(text);
    iso_rng *rng = NULL;
    int draws = 0;
    for (int number = 1, cases = 0; fgets(line, sizeof line, text); number++) {
        test_case("%s.txt, line %d", file->engine, number);
        if (starts(line, "case")) {
            test_free_all();
            const bool taken = !t->emulated || cases++ % share == t->device.index;
            rng = taken ? start_case(t, file->engine, line) : NULL;
        } else if (*line == '#' || !rng) {
            continue;
        } else if (starts(line, "skip")) {
            OK(iso_rng_skip(t->stream, rng, whole(line, "delta")));
        } else if (starts(line, "state")) {
            check_state(t, file->engine, rng, line);
        } else {
            check_draw(t, file, rng, line);
            draws++;
        }
    }
    fclose(text);
    EXPECT(draws >= (t->emulated ? 4 : 60));
}

#define VECTORS_OF(name, share, engine, ...)                                                       \
    TEST(vectors_of_##name)                                                                        \
    {                                                                                              \
        check_file(t, &(vector_file){engine, .tolerances = __VA_ARGS__}, share);                   \
    }

VECTORS_OF(tensorflow, 2, "tensorflow", {3e-6, 1e-14})
VECTORS_OF(curand, 2, "curand-xorwow", {5e-6, 1e-14})
VECTORS_OF(rocrand, 12, "rocrand-xorwow", {5e-6, 1e-14})
VECTORS_OF(torch_cuda, 12, "torch-cuda", {1e-5, 1e-14})
VECTORS_OF(torch_cpu, 4, "torch-cpu", {3e-6, 1e-14})
VECTORS_OF(jax, 4, "jax", {3e-5, 1e-9}, {4e-6, 2e-14})
