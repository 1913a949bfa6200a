#include "arrays.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SLOW_ON_THE_STANDIN = 77, THREADS = 4, MOST_TEXT = 1 << 14 };

typedef struct problem {
    iso_stream *stream;
    array a, b, c;
    iso_gemm_algorithm best;
    iso_status status;
} problem;

static problem make_problem(const target *t, int64_t m, int64_t n)
{
    const target own = {t->device, test_stream(t->device), t->emulated};
    return (problem){own.stream, dense_array(&own, 2, (int64_t[]){m, 16}, 0),
                     dense_array(&own, 2, (int64_t[]){16, n}, 0),
                     dense_array(&own, 2, (int64_t[]){m, n}, 0), .status = ISO_OK};
}

static void *tune(void *context)
{
    problem *p = context;
    p->status = iso_blas_gemm_tune(p->stream, &p->c.view, &p->a.view, &p->b.view, NULL, &p->best);
    return NULL;
}

/* A new cache, which has no name and so leaves nothing behind. */
static FILE *new_cache(const target *t)
{
    const char *name = NULL;
    if (t->device.kind == ISO_CPU || iso_blas_library(t->device.kind, &name) != ISO_OK)
        test_skip("only a GPU's library has algorithms to choose from");
    FILE *file = tmpfile();
    EXPECT(file);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(file));
    setenv("ISOBIT_TUNE_CACHE", path, 1);
    return file;
}

static size_t read_cache(FILE *file, char text[MOST_TEXT])
{
    return (size_t)pread(fileno(file), text, MOST_TEXT, 0);
}

static void write_cache(FILE *file, const char *text, size_t length)
{
    EXPECT(ftruncate(fileno(file), 0) == 0 &&
           pwrite(fileno(file), text, length, 0) == (ssize_t)length);
}

TEST(blas_tuning_finds_the_fastest_algorithm_once_and_leaves_c_alone)
{
    FILE *cache = new_cache(t);
    problem p = make_problem(t, 8, SLOW_ON_THE_STANDIN);
    iso_gemm_algorithm list[40];
    size_t count = COUNT(list);
    OK(iso_blas_gemm_algorithms(p.stream, &p.c.view, &p.a.view, &p.b.view, NULL, list, &count));
    tune(&p);
    OK(p.status);
    expect_untouched(&p.c);
    if (t->emulated) {
        EXPECT(count == 4);
        EXPECT_SAME(&p.best, &list[3], 1, sizeof p.best);
        const iso_gemm_options broken = {sizeof broken, .algorithm = list[2]};
        double seconds = 0;
        REFUSED(iso_blas_gemm_time(p.stream, &p.c.view, &p.a.view, &p.b.view, &broken, &seconds),
                ISO_ERR_UNSUPPORTED, t->device.kind == ISO_HIP ? "invalid_value" : "NOT_SUPPORTED");
    }
    static char text[MOST_TEXT];
    const size_t length = read_cache(cache, text);
    const iso_gemm_algorithm first = p.best;
    tune(&p);
    EXPECT(length > 0 && read_cache(cache, text) == length);
    EXPECT_SAME(&p.best, &first, 1, sizeof first);
    fclose(cache);
}

TEST(blas_tuning_ignores_a_record_that_is_cut_short_or_damaged)
{
    FILE *cache = new_cache(t);
    problem p = make_problem(t, 8, 8);
    static char text[MOST_TEXT];
    static char after[MOST_TEXT];
    tune(&p);
    const size_t length = read_cache(cache, text);
    for (int round = 0; round < 6; round++) {
        const size_t at = 1 + (size_t)random_below((int64_t)length - 2);
        const size_t kept = round % 2 ? at : length;
        test_case("round %d, at %zu", round, at);
        text[at] ^= 1;
        write_cache(cache, text, kept);
        text[at] ^= 1;
        tune(&p);
        OK(p.status);
        const size_t grown = read_cache(cache, after);
        tune(&p);
        EXPECT(grown > kept && read_cache(cache, after) == grown);
    }
    fclose(cache);
}

TEST(blas_tuning_keeps_the_record_of_each_concurrent_writer)
{
    FILE *cache = new_cache(t);
    problem problems[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        problems[i] = make_problem(t, 8 + i, 8);
    for (int i = 0; i < THREADS; i++)
        EXPECT(pthread_create(&threads[i], NULL, tune, &problems[i]) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    static char text[MOST_TEXT];
    const size_t length = read_cache(cache, text);
    for (int i = 0; i < THREADS; i++) {
        OK(problems[i].status);
        tune(&problems[i]);
    }
    EXPECT(length > 0 && read_cache(cache, text) == length);
    fclose(cache);
}

/* Format 1, as docs/blas.md gives it, after a record of a later format. */
TEST(blas_tuning_reads_a_stored_record)
{
    FILE *cache = new_cache(t);
    problem p = make_problem(t, 8, 8);
    static char text[MOST_TEXT];
    tune(&p);
    text[read_cache(cache, text)] = '\0';
    EXPECT(strncmp(text, "\n1\t", 3) == 0 &&
           strstr(text, "; float32 float32 0; NN 8 8 16 1; 8 0 "));
    iso_device_info info = {.size = sizeof info};
    const char *library = NULL;
    OK(iso_device_describe(t->device, &info));
    OK(iso_blas_library(t->device.kind, &library));
    EXPECT(strstr(text, info.model) && strstr(text, info.target) && strstr(text, library));
    char *words = strrchr(text, '\t') + 1;
    char *end = words + sprintf(words, "1 2 3 4 5 6 7 8 9 a b ffffffffffffffff ");
    uint64_t hash = 0xcbf29ce484222325U;
    for (const char *at = text + 1; at < end; at++)
        hash = (hash ^ (uint8_t)*at) * 0x100000001b3U;
    write_cache(cache, "", 0);
    fprintf(cache, "2%s%s%016" PRIx64 "\n", text + 2, text, hash);
    fflush(cache);
    tune(&p);
    const iso_gemm_algorithm want = {{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, UINT64_MAX}};
    EXPECT_SAME(&p.best, &want, 1, sizeof want);
    fclose(cache);
}

/* The problems in fixtures/gemm_tuning_1.txt, in its order. Between them they vary each field of a
 * key. */
static const struct stored_problem {
    iso_dtype in, out;
    iso_blas_compute compute;
    unsigned flags;
    int64_t batch, m, n, k;
    int64_t offset; /* of each matrix from an aligned address, in bytes */
} stored_problems[] = {
    {ISO_F32, ISO_F32, ISO_COMPUTE_DEFAULT, 0, 1, 8, SLOW_ON_THE_STANDIN, 16, 0},
    {ISO_F32, ISO_F32, ISO_COMPUTE_TF32, 0, 3, 4, 5, 6, 4},
    {ISO_F64, ISO_F64, ISO_COMPUTE_DEFAULT, 0, 1, 7, 1, 9, 32},
    {ISO_C64, ISO_C64, ISO_COMPUTE_DEFAULT, ISO_BLAS_CONJUGATE, 1, 6, 5, 4, 0},
    {ISO_C128, ISO_C128, ISO_COMPUTE_DEFAULT, ISO_BLAS_CONJUGATE_B, 2, 3, 4, 5, 16},
    {ISO_F16, ISO_F16, ISO_COMPUTE_F16, 0, 1, 8, 8, 8, 2},
    {ISO_BF16, ISO_F32, ISO_COMPUTE_DEFAULT, 0, 1, 8, 4, 2, 0},
    {ISO_I8, ISO_I32, ISO_COMPUTE_DEFAULT, 0, 1, 5, 6, 7, 0},
};

static iso_gemm_algorithm tune_stored_problem(const target *t, const struct stored_problem *p)
{
    enum { ROOM = 1 << 13 };
    const int64_t shapes[3][3] = {
        {p->batch, p->m, p->n}, {p->batch, p->m, p->k}, {p->batch, p->k, p->n}};
    iso_tensor v[3];
    for (int i = 0; i < 3; i++) {
        char *room = test_memory(t->device, ROOM);
        v[i] = iso_tensor_dense(room + -(uintptr_t)room % 256 + p->offset, t->device,
                                i ? p->in : p->out, 3, shapes[i]);
    }
    iso_gemm_options options = {sizeof options, .flags = p->flags, .compute = p->compute};
    OK(iso_blas_gemm_tune(t->stream, &v[0], &v[1], &v[2], &options, &options.algorithm));
    return options.algorithm;
}

/* Release a320271 wrote the file, on each of the stand-in's cards. It must never be rewritten. */
TEST(blas_tuning_finds_every_record_that_the_first_release_wrote)
{
    if (!t->emulated)
        test_skip("the stored records are for the stand-in's cards");
    FILE *cache = new_cache(t);
    FILE *fixture = fopen(VECTORS "/../fixtures/gemm_tuning_1.txt", "r");
    static char text[MOST_TEXT];
    static char after[MOST_TEXT];
    EXPECT(fixture);
    const size_t length = read_cache(fixture, text);
    fclose(fixture);
    write_cache(cache, text, length);
    iso_device_info info = {.size = sizeof info};
    OK(iso_device_describe(t->device, &info));
    char *record = text;
    for (size_t i = 0; i < COUNT(stored_problems); i++) {
        test_case("problem %zu", i);
        const iso_gemm_algorithm got = tune_stored_problem(t, &stored_problems[i]);
        EXPECT(read_cache(cache, after) == length); /* tuning afresh would add a record */
        record = strstr(record, info.target);
        EXPECT(record);
        record = strchr(record, '\t');
        for (size_t word = 0; word < COUNT(got.opaque); word++)
            EXPECT(got.opaque[word] == strtoull(record, &record, 16));
    }
    EXPECT(!strstr(record, info.target));
    fclose(cache);
}
