/* Times each float32 operator beside its limit on the same device: a copy, or BLAS's gemm. */
#include "commands.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { CPU_MEBIBYTES = 256, GPU_MEBIBYTES = 1024, MOST_MEBIBYTES = 1 << 16 };
enum { ROUNDS = 5, MOST_REPEATS = 100 };
static const double round_seconds = 0.02; /* a faster call is repeated within a round */
static const double slow_seconds = 1;     /* no round starts after this long */

typedef enum operation { COPY, UNIFORM, NORMAL, CUMSUM, POWC, GEMM, MATMUL } operation;

/* A limit comes before the rows that are held to it. */
static const struct row {
    const char *name;
    operation operation;
    int columns; /* 0 for one line */
    int axis;
} rows[] = {
    {"copy", COPY, 0, 0},
    {"uniform", UNIFORM, 0, 0},
    {"normal", NORMAL, 0, 0},
    {"cumsum", CUMSUM, 0, 0},
    {"cumsum, axis 1", CUMSUM, 4096, 1},
    {"cumsum, axis 1", CUMSUM, 16, 1},
    {"cumsum, axis 0", CUMSUM, 4096, 0},
    {"powc, 2.2", POWC, 0, 0},
    {"BLAS gemm", GEMM, 0, 0},
    {"matmul", MATMUL, 0, 0},
};

typedef struct bench {
    const target *t;
    int64_t count; /* of elements in x, and in y */
    void *x, *y;
    iso_rng *rng;
    iso_event *start, *end;
} bench;

static bool is_product(const struct row *row) { return row->operation >= GEMM; }

static iso_tensor view(const bench *b, const struct row *row, void *data)
{
    int64_t shape[2] = {b->count};
    if (row->columns) {
        shape[0] = b->count / row->columns;
        shape[1] = row->columns;
    } else if (is_product(row)) {
        shape[0] = shape[1] = 32;
        while (64 * shape[0] * shape[1] <= b->count)
            shape[0] = shape[1] *= 2;
    }
    return iso_tensor_dense(data, b->t->device, ISO_F32, shape[1] ? 2 : 1, shape);
}

static iso_status run(const bench *b, const struct row *row)
{
    iso_stream *stream = b->t->stream;
    const iso_tensor x = view(b, row, b->x);
    const iso_tensor y = view(b, row, b->y);
    switch (row->operation) {
    case COPY:
        return iso_copy(stream, &y, &x);
    case UNIFORM:
        return iso_random_uniform(stream, &y, b->rng, 0, 1, NULL);
    case NORMAL:
        return iso_random_normal(stream, &y, b->rng, 0, 1, NULL);
    case CUMSUM:
        return iso_cumsum(stream, &y, &x, row->axis, 0);
    case POWC:
        return iso_powc(stream, &y, &x, 2.2);
    case GEMM:
        return iso_blas_gemm(stream, &y, &x, &x, iso_real(1), iso_real(0), NULL);
    default:
        return iso_matmul(stream, &y, &x, &x);
    }
}

/* The bytes that one call reads and writes, or for a product its operations. */
static double amount(const bench *b, const struct row *row)
{
    const double side = (double)view(b, row, NULL).shape[0];
    const bool draws = row->operation == UNIFORM || row->operation == NORMAL;
    return is_product(row) ? 2 * side * side * side : (double)b->count * (draws ? 4 : 8);
}

static iso_status time_round(const bench *b, const struct row *row, int repeats, double *seconds)
{
    iso_status status = iso_event_record(b->start, b->t->stream);
    for (int i = 0; !status && i < repeats; i++)
        status = run(b, row);
    status = status ? status : iso_event_record(b->end, b->t->stream);
    return status ? status : iso_event_elapsed(b->start, b->end, seconds);
}

/* The seconds for one call in the fastest round, after a warm-up. */
static iso_status measure(const bench *b, const struct row *row, double *best)
{
    iso_status status = run(b, row);
    status = status ? status : time_round(b, row, 1, best);
    int repeats = 1;
    while (repeats < MOST_REPEATS && repeats * *best < round_seconds)
        repeats++;
    double spent = *best;
    for (int round = 0; !status && round < ROUNDS && spent < slow_seconds; round++) {
        double seconds = 0;
        status = time_round(b, row, repeats, &seconds);
        *best = seconds / repeats < *best ? seconds / repeats : *best;
        spent += seconds;
    }
    return status;
}

/* `limit` is the rate of the last limit, or 0 if it could not be measured. */
static bool print_row(const bench *b, const struct row *row, double *limit)
{
    const iso_tensor x = view(b, row, NULL);
    char shape[48];
    snprintf(shape, sizeof shape, x.ndim == 1 ? "%" PRId64 : "%" PRId64 " x %" PRId64, x.shape[0],
             x.shape[1]);
    printf("%8s%-16s%-16s", "", row->name, shape);
    const bool is_limit = row->operation == COPY || row->operation == GEMM;
    if (is_limit)
        *limit = 0;
    const char *library = NULL;
    if (row->operation == GEMM && iso_blas_library(b->t->device.kind, &library) != ISO_OK) {
        puts("skipped: it has no library");
        return true;
    }
    double seconds = 0;
    if (measure(b, row, &seconds) != ISO_OK) {
        printf("FAILED: %s\n", iso_last_error());
        return false;
    }
    const double rate = amount(b, row) / seconds;
    printf("%9.1f %s", rate / 1e9, is_product(row) ? "GFLOP/s" : "GB/s");
    if (is_limit)
        *limit = rate;
    else if (*limit > 0)
        printf(" %*.0f%% of %s", is_product(row) ? 4 : 7, 100 * rate / *limit,
               is_product(row) ? "gemm" : "a copy");
    putchar('\n');
    return true;
}

/* The host's time to queue a small call, in the fastest round. A CPU also does the work in it. */
static bool print_calls(bench b)
{
    static const struct row calls[] = {{"uniform", UNIFORM, 0, 0},
                                       {"normal", NORMAL, 0, 0},
                                       {"cumsum", CUMSUM, 0, 0},
                                       {"powc", POWC, 0, 0},
                                       {"matmul", MATMUL, 0, 0}};
    b.count = 1024;
    printf("%8sus of the host for a call on 1024 values:", "");
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        double best = slow_seconds;
        for (int round = 0; round < 4 * ROUNDS; round++) {
            struct timespec start;
            struct timespec end;
            iso_status status = iso_stream_synchronize(b.t->stream);
            clock_gettime(CLOCK_MONOTONIC, &start);
            for (int call = 0; !status && call < MOST_REPEATS; call++)
                status = run(&b, calls + i);
            clock_gettime(CLOCK_MONOTONIC, &end);
            if (status) {
                printf(" FAILED: %s\n", iso_last_error());
                return false;
            }
            const double seconds =
                (double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec);
            best = seconds < best ? seconds : best;
        }
        printf(" %s %.1f", calls[i].name, 1e6 * best / MOST_REPEATS);
    }
    putchar('\n');
    return true;
}

static iso_status prepare(bench *b)
{
    const iso_device device = b->t->device;
    const size_t bytes = (size_t)b->count * sizeof(float);
    iso_status status = iso_malloc(&b->x, device, ISO_MEMORY_DEVICE, bytes);
    status = status ? status : iso_malloc(&b->y, device, ISO_MEMORY_DEVICE, bytes);
    status = status ? status : iso_event_create(&b->start, device);
    status = status ? status : iso_event_create(&b->end, device);
    status = status ? status : iso_rng_create(&b->rng, device, "philox", 0, NULL);
    const iso_tensor x = iso_tensor_dense(b->x, device, ISO_F32, 1, &b->count);
    return status ? status : iso_random_uniform(b->t->stream, &x, b->rng, 0.5, 2, NULL);
}

/* Larger than the caches, and no more than an eighth of the memory. */
static int64_t usual_mebibytes(const target *t)
{
    int64_t mebibytes = t->device.kind == ISO_CPU ? CPU_MEBIBYTES : GPU_MEBIBYTES;
    while (mebibytes > 1 && (uint64_t)mebibytes << 20 > t->info.memory_bytes / 8)
        mebibytes /= 2;
    return mebibytes;
}

static bool bench_device(const target *t, const void *chosen_mebibytes)
{
    const int64_t chosen = *(const int64_t *)chosen_mebibytes;
    const int64_t mebibytes = chosen ? chosen : usual_mebibytes(t);
    printf("%-8sfloat32, %" PRId64 " MiB a tensor; GB/s counts bytes read and written\n",
           t->info.name, mebibytes);
    bench b = {.t = t, .count = (mebibytes << 20) / (int64_t)sizeof(float)};
    const bool ready = prepare(&b) == ISO_OK;
    if (!ready)
        printf("%8sFAILED: %s\n", "", iso_last_error());
    bool passed = ready;
    double limit = 0;
    for (size_t i = 0; ready && i < sizeof rows / sizeof *rows; i++)
        passed &= print_row(&b, rows + i, &limit);
    passed = passed && print_calls(b);
    iso_rng_destroy(b.rng);
    iso_event_destroy(b.end);
    iso_event_destroy(b.start);
    iso_free(b.y, t->device, ISO_MEMORY_DEVICE);
    iso_free(b.x, t->device, ISO_MEMORY_DEVICE);
    return passed;
}

int command_bench(int count, char **words)
{
    static const struct option options[] = {{"mebibytes", required_argument, NULL, 'm'}, {0}};
    uint64_t mebibytes = 0;
    for (int letter; (letter = getopt_long(count + 1, words - 1, "", options, NULL)) != -1;)
        if (letter != 'm' || !read_number("mebibytes", optarg, 1, MOST_MEBIBYTES, &mebibytes))
            return EXIT_USAGE;
    return report(count + 1 - optind, words - 1 + optind, bench_device, &mebibytes);
}
