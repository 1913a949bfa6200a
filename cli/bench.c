/* Times each float32 operator beside its limit on the same device: a copy, or BLAS's gemm. */
#include "commands.h"
#include "operators.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

enum { CPU_MEBIBYTES = 256, GPU_MEBIBYTES = 1024, MOST_MEBIBYTES = 1 << 16 };
enum { ROUNDS = 5, MOST_REPEATS = 100 };
static const double round_seconds = 0.02; /* a faster call is repeated within a round */
static const double slow_seconds = 1;     /* no round starts after this long */

enum { SMALL_CALL = 1024, USUAL_COLUMNS = 4096 };

/* An operator is timed in each of its cases here. If it has none, it is timed along rows of the
 * usual length, unless it draws. */
static const struct bench_case {
    const char *name, *label;
    int columns; /* 0 for one line */
    int axis;
} cases[] = {
    {"copy", "copy", 0, 1},
    {"random_uniform", "uniform", 0, 1},
    {"random_normal", "normal", 0, 1},
    {"cumsum", "cumsum", 0, 1},
    {"cumsum", "cumsum, axis 1", USUAL_COLUMNS, 1},
    {"cumsum", "cumsum, axis 1", 16, 1},
    {"cumsum", "cumsum, axis 0", USUAL_COLUMNS, 0},
    {"powc", "powc, 2.2", 0, 1},
    {"sum", "sum", 0, 1},
    {"sum", "sum, axis 1", USUAL_COLUMNS, 1},
    {"sum", "sum, axis 0", USUAL_COLUMNS, 0},
    {"layer_norm", "layer_norm", USUAL_COLUMNS, 1},
    {"layer_norm", "layer_norm", 64, 1},
    {"layer_norm", "layer_norm", 131072, 1},
    {"index_add", "index_add", 768, 0},
    {"softmax", "softmax", USUAL_COLUMNS, 1},
    {"softmax", "softmax", 64, 1},
    {"softmax", "softmax", 131072, 1},
};

typedef struct settings {
    uint64_t mebibytes; /* 0 for the usual size */
    const char *only;   /* NULL for all operators */
} settings;

typedef struct bench {
    const target *t;
    int64_t count; /* of elements in x, and in y */
    void *x, *y;
    iso_rng *rng;
    iso_event *start, *end;
    double copy_rate, gemm_rate; /* 0 until measured */
} bench;

typedef struct call {
    const operator_row *op;
    operator_arguments arguments;
    int64_t shape[2];
} call;

static iso_status run_gemm(iso_stream *stream, const operator_arguments *a)
{
    return iso_blas_gemm(stream, a->views, a->views + 1, a->views + 2, iso_real(1), iso_real(0),
                         NULL);
}

static const operator_row gemm = {"BLAS gemm", "matmul", "mn mk kn", run_gemm, NULL};

static bool is_product(const operator_row *op)
{
    return is_in_family(op, "matmul") || is_in_family(op, "attention");
}

/* Each input has `count` elements, or fewer if they would not all fit in x. A product's are
 * square, and it uses far fewer. */
static call make_call(const bench *b, const operator_row *op, const struct bench_case *c,
                      int64_t count)
{
    const int inputs = operator_view_count(op) - 1;
    while (count * inputs > b->count && !is_product(op))
        count /= 2;
    const int64_t columns = c->columns && c->columns < count ? c->columns : count;
    call made = {op, {.axis = c->axis, .axes = 1U << c->axis, .rng = b->rng}, {0}};
    made.shape[0] = is_product(op) ? 32 : count / columns;
    made.shape[1] = is_product(op) ? 32 : columns;
    while (is_product(op) && 64 * made.shape[0] * made.shape[1] <= count)
        made.shape[0] = made.shape[1] *= 2;
    made.arguments.reals[0] = is_in_family(op, "random") ? 0 : 2.2;
    made.arguments.reals[1] = 1;
    shape_views(op, &made.arguments, b->t->device, ISO_F32, ISO_F32, made.shape);
    for (int i = 0; i <= inputs; i++)
        made.arguments.views[i].data =
            i ? (float *)b->x + (i - 1) * made.shape[0] * made.shape[1] : b->y;
    if (is_in_family(op, "index")) /* the output fills at most half of y */
        made.arguments.views[1].data = (float *)b->y + b->count / 2;
    return made;
}

/* Draws the indices of a call that has them. */
static iso_status prepare_call(const bench *b, const call *c)
{
    if (!is_in_family(c->op, "index"))
        return ISO_OK;
    return iso_random_integers(b->t->stream, c->arguments.views + 1, b->rng, 0, c->shape[0] - 1,
                               NULL);
}

static iso_status run(const bench *b, const call *c)
{
    return c->op->run(b->t->stream, &c->arguments);
}

/* The bytes that the call reads and writes, or for a product its operations. */
static double amount(const call *c)
{
    const double side = (double)c->shape[0];
    double bytes = 0;
    for (int i = 0; i < operator_view_count(c->op); i++)
        bytes += (double)byte_count(c->arguments.views + i);
    /* Causal attention is two products of half the size, and its gradient for q is three. */
    const double halves = strcmp(c->op->name, "attention_backward") == 0 ? 3 : 2;
    return is_product(c->op) ? halves * side * side * side : bytes;
}

static iso_status time_round(const bench *b, const call *c, int repeats, double *seconds)
{
    iso_status status = iso_event_record(b->start, b->t->stream);
    for (int i = 0; !status && i < repeats; i++)
        status = run(b, c);
    status = status ? status : iso_event_record(b->end, b->t->stream);
    return status ? status : iso_event_elapsed(b->start, b->end, seconds);
}

/* The seconds for one call in the fastest round, after a warm-up. */
static iso_status measure(const bench *b, const call *c, double *best)
{
    iso_status status = prepare_call(b, c);
    status = status ? status : run(b, c);
    status = status ? status : time_round(b, c, 1, best);
    int repeats = 1;
    while (repeats < MOST_REPEATS && repeats * *best < round_seconds)
        repeats++;
    double spent = *best;
    for (int round = 0; !status && round < ROUNDS && spent < slow_seconds; round++) {
        double seconds = 0;
        status = time_round(b, c, repeats, &seconds);
        *best = seconds / repeats < *best ? seconds / repeats : *best;
        spent += seconds;
    }
    return status;
}

/* The host's time to queue a call, in the fastest round. A CPU also does the work in it. */
static iso_status measure_host(const bench *b, const call *c, double *best)
{
    iso_status status = prepare_call(b, c);
    *best = slow_seconds;
    for (int round = 0; !status && round < 4 * ROUNDS; round++) {
        struct timespec start;
        struct timespec end;
        status = iso_stream_synchronize(b->t->stream);
        clock_gettime(CLOCK_MONOTONIC, &start);
        for (int i = 0; !status && i < MOST_REPEATS; i++)
            status = run(b, c);
        clock_gettime(CLOCK_MONOTONIC, &end);
        const double seconds =
            (double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec);
        *best = seconds / MOST_REPEATS < *best ? seconds / MOST_REPEATS : *best;
    }
    return status;
}

/* An operator's first case also times a small call. The copy and gemm set the limits. */
static bool print_case(bench *b, const operator_row *op, const struct bench_case *c, bool is_first)
{
    const call large = make_call(b, op, c, b->count);
    const call small = make_call(b, op, c, SMALL_CALL);
    char shape[48];
    if (large.shape[0] == 1)
        snprintf(shape, sizeof shape, "%" PRId64, large.shape[1]);
    else
        snprintf(shape, sizeof shape, "%" PRId64 " x %" PRId64, large.shape[0], large.shape[1]);
    printf("%8s%-24s%-16s", "", c->label, shape);
    const char *library = NULL;
    if (op == &gemm && iso_blas_library(b->t->device.kind, &library) != ISO_OK) {
        puts("skipped: it has no library");
        return true;
    }
    double seconds = 0;
    double host_seconds = 0;
    if (measure(b, &large, &seconds) || (is_first && measure_host(b, &small, &host_seconds))) {
        printf("FAILED: %s\n", iso_last_error());
        return false;
    }
    const double rate = amount(&large) / seconds;
    double *limit = is_product(op) ? &b->gemm_rate : &b->copy_rate;
    char share[32] = "";
    if (op == &gemm || is_in_family(op, "copy"))
        *limit = rate;
    else if (*limit > 0)
        snprintf(share, sizeof share, "%4.0f%% of %s", 100 * rate / *limit,
                 is_product(op) ? "gemm" : "a copy");
    printf("%9.1f %-8s%-15s", rate / 1e9, is_product(op) ? "GFLOP/s" : "GB/s", share);
    if (is_first)
        printf("%7.1f us", 1e6 * host_seconds);
    putchar('\n');
    return true;
}

static bool print_operator(bench *b, const operator_row *op)
{
    bool passed = true;
    int printed = 0;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (strcmp(cases[i].name, op->name) == 0)
            passed &= print_case(b, op, cases + i, !printed++);
    if (printed || is_in_family(op, "random"))
        return passed;
    return print_case(b, op, &(struct bench_case){op->name, op->name, USUAL_COLUMNS, 1}, true);
}

static bool is_chosen(const operator_row *op, const char *only)
{
    bool is_timed = !is_in_family(op, "random");
    bool is_named = !only || !strcasecmp(only, op->name) || !strcasecmp(only, op->family);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(cases[i].name, op->name) == 0) {
            is_timed = true;
            is_named = is_named || !strcasecmp(only, cases[i].label);
        }
    }
    return is_timed && is_named;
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

static bool bench_device(const target *t, const void *options)
{
    const settings *s = options;
    const int64_t mebibytes = s->mebibytes ? (int64_t)s->mebibytes : usual_mebibytes(t);
    printf("%-8sfloat32, %" PRId64 " MiB of input; GB/s counts bytes read and written\n"
           "%8sthe last column is the host's time for a call on %d values\n",
           t->info.name, mebibytes, "", SMALL_CALL);
    bench b = {.t = t, .count = (mebibytes << 20) / (int64_t)sizeof(float)};
    const bool ready = prepare(&b) == ISO_OK;
    if (!ready)
        printf("%8sFAILED: %s\n", "", iso_last_error());
    bool passed = ready;
    bool has_gemm = false;
    for (const operator_row *op = operators; ready && op < operators + operator_count; op++) {
        if (is_product(op) && is_chosen(op, s->only) && !has_gemm) {
            passed &= print_operator(&b, &gemm);
            has_gemm = true;
        }
        if (is_in_family(op, "copy") || is_chosen(op, s->only))
            passed &= print_operator(&b, op);
    }
    iso_rng_destroy(b.rng);
    iso_event_destroy(b.end);
    iso_event_destroy(b.start);
    iso_free(b.y, t->device, ISO_MEMORY_DEVICE);
    iso_free(b.x, t->device, ISO_MEMORY_DEVICE);
    return passed;
}

static bool is_known(const char *only)
{
    for (size_t i = 0; i < operator_count; i++)
        if (is_chosen(operators + i, only))
            return true;
    fprintf(stderr, "isobit: --only is \"%s\"; use one of these, or its family:", only);
    for (size_t i = 0; i < operator_count; i++)
        if (is_chosen(operators + i, NULL))
            fprintf(stderr, " %s (%s)", operators[i].name, operators[i].family);
    fputc('\n', stderr);
    return false;
}

int command_bench(int count, char **words)
{
    static const struct option options[] = {
        {"mebibytes", required_argument, NULL, 'm'}, {"only", required_argument, NULL, 'o'}, {0}};
    settings s = {0};
    for (int letter; (letter = getopt_long(count + 1, words - 1, "", options, NULL)) != -1;) {
        s.only = letter == 'o' ? optarg : s.only;
        if (letter == '?' || (letter == 'o' && !is_known(optarg)) ||
            (letter == 'm' && !read_number("mebibytes", optarg, 1, MOST_MEBIBYTES, &s.mebibytes)))
            return EXIT_USAGE;
    }
    return report(count + 1 - optind, words - 1 + optind, bench_device, &s);
}
