/* Other libraries' streams. tests/vectors/README.md gives the files' format and the tolerances. */
#include "draws.h"
#include "floats.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct vector_file {
    const char *engine;
    double tolerances[2]; /* of a float32 and a float64 normal */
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
    draw_call call = {.cuts = {-2, 2},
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
        EXPECT(fabs(value_of(call.dtype, got) - value) <=
               file->tolerances[call.dtype == ISO_F64] * call.b +
                   ldexp(3 * (fabs(value) + fabs(call.a)), -fraction_bits(call.dtype)));
    }
}

static void check_state(const target *t, iso_rng *rng, char *line)
{
    size_t size = 0;
    const char *words = (char *)state_of(t->stream, rng, &size) + 32;
    char *word = strchr(line, ':') + 1;
    for (size_t i = 0; i < 3; i++)
        EXPECT_SAME(words + 8 * i, &(uint64_t){strtoull(word, &word, 16)}, 1, 8);
}

static iso_rng *start_case(const target *t, const char *engine, const char *line)
{
    const iso_rng_options options = {sizeof options, whole(line, "offset"),
                                     whole(line, "counter_lo"), whole(line, "counter_hi"),
                                     whole(line, "key")};
    iso_rng *rng = test_engine(t->device, engine, whole(line, "seed"), &options);
    iso_rng *children[8];
    const size_t count = whole(line, "split");
    OK(count ? iso_rng_spawn(t->stream, rng, children, count) : ISO_OK);
    for (size_t i = 0; i < count; i++)
        test_own(children[i]);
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
            check_state(t, rng, line);
        } else {
            check_draw(t, file, rng, line);
            draws++;
        }
    }
    fclose(text);
    EXPECT(draws >= (t->emulated ? 4 : 100));
}

TEST(vectors_of_tensorflow) { check_file(t, &(vector_file){"tensorflow", {3e-6, 1e-14}}, 2); }
TEST(vectors_of_curand) { check_file(t, &(vector_file){"curand-xorwow", {5e-6, 1e-14}}, 2); }
TEST(vectors_of_rocrand) { check_file(t, &(vector_file){"rocrand-xorwow", {5e-6, 1e-14}}, 12); }
