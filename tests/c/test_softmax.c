/* Softmax and its kin. Every way of walking rows must give the bits that the CPU gives for dense
 * rows. Those are checked against long double. */
#include "values.h"

#include <math.h>

typedef enum operation {
    SOFTMAX,
    LOG_SOFTMAX,
    LOGSUMEXP,
    CROSS_ENTROPY,
    SOFTMAX_BACKWARD,
    LOG_SOFTMAX_BACKWARD,
    CROSS_ENTROPY_BACKWARD,
    OPERATIONS
} operation;

static const char *const names[] = {"softmax",
                                    "log_softmax",
                                    "logsumexp",
                                    "cross_entropy",
                                    "softmax_backward",
                                    "log_softmax_backward",
                                    "cross_entropy_backward"};

enum { IGNORED = -100 };

/* For the first two gradients, x is the forward result. */
typedef struct operands {
    iso_tensor out, x, dy, targets, dloss;
    unsigned axes;
} operands;

static bool reduces(operation op) { return op == LOGSUMEXP || op == CROSS_ENTROPY; }

/* With `bytes`, it asks for the scratch's size. */
static iso_status call(iso_stream *s, operation op, const operands *o, size_t *bytes)
{
    const int axis = o->axes ? __builtin_ctz(o->axes) - (int)random_below(2) * o->x.ndim : 0;
    const iso_tensor *y = &o->out;
    const iso_tensor *x = &o->x;
    switch (op) {
    case SOFTMAX:
        return bytes ? iso_softmax_workspace_size(s, y, x, axis, bytes)
                     : iso_softmax(s, y, x, axis);
    case LOG_SOFTMAX:
        return bytes ? iso_log_softmax_workspace_size(s, y, x, axis, bytes)
                     : iso_log_softmax(s, y, x, axis);
    case LOGSUMEXP:
        return bytes ? iso_logsumexp_workspace_size(s, y, x, o->axes, bytes)
                     : iso_logsumexp(s, y, x, o->axes);
    case CROSS_ENTROPY:
        return bytes ? iso_cross_entropy_workspace_size(s, y, x, &o->targets, axis, IGNORED, bytes)
                     : iso_cross_entropy(s, y, x, &o->targets, axis, IGNORED);
    case SOFTMAX_BACKWARD:
        return bytes ? iso_softmax_backward_workspace_size(s, y, &o->dy, x, axis, bytes)
                     : iso_softmax_backward(s, y, &o->dy, x, axis);
    case LOG_SOFTMAX_BACKWARD:
        return bytes ? iso_log_softmax_backward_workspace_size(s, y, &o->dy, x, axis, bytes)
                     : iso_log_softmax_backward(s, y, &o->dy, x, axis);
    default:
        return bytes ? iso_cross_entropy_backward_workspace_size(s, y, &o->dloss, x, &o->targets,
                                                                 axis, IGNORED, bytes)
                     : iso_cross_entropy_backward(s, y, &o->dloss, x, &o->targets, axis, IGNORED);
    }
}

static long double uniform(void) { return (long double)test_random() * 0x1p-64L; }

static long double value_at(const iso_tensor *dense, int64_t index)
{
    return exact_value(dense->dtype, bits_at(dense->data, dense->dtype, index));
}

static iso_tensor host_rows(iso_dtype dtype, int64_t rows, int64_t n)
{
    void *data = test_memory(cpu, (size_t)(rows * n + 1) * iso_dtype_size(dtype));
    return iso_tensor_dense(data, cpu, dtype, 2, (int64_t[]){rows, n});
}

/* Values from top - spread to top. If `special`, a few are infinite, zero or NaN. */
static void *floats(iso_dtype dtype, int64_t count, long double top, long double spread,
                    bool special)
{
    static const float specials[] = {-INFINITY, -INFINITY, -INFINITY, 0, -0.0F, INFINITY, NAN};
    void *values = host_rows(dtype, 1, count).data;
    for (int64_t i = 0; i < count; i++) {
        const bool rare = special && random_below(i % 2 ? 10 : count) == 0;
        set_bits_at(values, dtype, i,
                    bits_for(dtype, rare ? specials[random_below(i % 2 ? 5 : 7)]
                                         : top - spread * uniform()));
    }
    return values;
}

static void *classes(iso_dtype dtype, int64_t count, int64_t n, bool special)
{
    const int64_t odd[] = {IGNORED, -1, n, INT64_C(1) << 32, IGNORED + (INT64_C(1) << 32)};
    void *values = host_rows(dtype, 1, count).data;
    for (int64_t i = 0; i < count; i++)
        set_bits_at(values, dtype, i,
                    (uint64_t)(!n || (special && random_below(4) == 0) ? odd[random_below(5)]
                                                                       : random_below(n)));
    return values;
}

/* ---- The same bits for any walk ---- */

static iso_tensor as_dense_rows(array *a, unsigned axes, int64_t rows, int64_t n)
{
    const iso_dtype dtype = a->view.dtype;
    const iso_tensor dense = host_rows(dtype, rows, n);
    const void *values = array_values(a);
    for (int64_t i = 0; i < a->count; i++)
        set_bits_at(dense.data, dtype, row_place(&a->view, axes, i), bits_at(values, dtype, i));
    return dense;
}

static array operand(const target *t, iso_dtype dtype, int ndim, const int64_t *shape, bool tangled,
                     bool input)
{
    return tangled ? random_array_of(t, dtype, ndim, shape, input)
                   : dense_array_of(t, dtype, ndim, shape, random_below(6) == 0);
}

/* The dtypes of the output and of the inputs. */
static const iso_dtype pairs[][2] = {{ISO_F32, ISO_F32}, {ISO_BF16, ISO_BF16}, {ISO_F64, ISO_F64},
                                     {ISO_F16, ISO_F16}, {ISO_F32, ISO_BF16},  {ISO_F16, ISO_F32},
                                     {ISO_F64, ISO_F16}};

static void expect_dense_bits(const target *t, operation op, const iso_dtype *pair, int ndim,
                              const int64_t *shape, unsigned axes, bool tangled)
{
    const bool keeps = random_below(2);
    const bool special = random_below(3) == 0;
    const bool in_place = !reduces(op) && pair[0] == pair[1] && random_below(3) == 0;
    const bool has_dy = op == SOFTMAX_BACKWARD || op == LOG_SOFTMAX_BACKWARD;
    int64_t outer[ISO_MAX_DIMS];
    int outer_ndim = 0;
    int64_t n = 1;
    for (int d = 0; d < ndim; d++) {
        n *= axes >> d & 1 ? shape[d] : 1;
        if (keeps || !(axes >> d & 1))
            outer[outer_ndim++] = axes >> d & 1 ? 1 : shape[d];
    }
    array x = operand(t, pair[1], ndim, shape, tangled, !in_place);
    array dy = has_dy ? operand(t, pair[random_below(2)], ndim, shape, tangled, true) : x;
    array targets =
        operand(t, random_below(2) ? ISO_I64 : ISO_I32, outer_ndim, outer, tangled, true);
    array dloss = operand(t, pair[random_below(2)], outer_ndim, outer, tangled, true);
    array apart = reduces(op) ? operand(t, pair[0], outer_ndim, outer, tangled, false)
                              : operand(t, pair[0], ndim, shape, tangled, false);
    array *out = in_place ? &x : &apart;
    test_case("%s of %s %s, axes %#x, to %s %s", names[op], iso_dtype_name(pair[1]),
              describe_view(&x.view), axes, iso_dtype_name(pair[0]), describe_view(&out->view));
    const int64_t rows = targets.count;
    array_write(&x, floats(pair[1], x.count, !has_dy, special ? 130 : 9, special));
    if (has_dy)
        array_write(&dy, floats(dy.view.dtype, dy.count, 1, 2, false));
    array_write(&targets, classes(targets.view.dtype, rows, n, true));
    array_write(&dloss, floats(dloss.view.dtype, rows, 1, 2, special));

    operands dense = {
        host_rows(pair[0], rows, reduces(op) ? 1 : n), as_dense_rows(&x, axes, rows, n),
        .targets = as_dense_rows(&targets, 0, rows, 1), as_dense_rows(&dloss, 0, rows, 1), 2};
    if (has_dy)
        dense.dy = as_dense_rows(&dy, axes, rows, n);
    OK(call(test_stream(cpu), op, &dense, NULL));

    const operands given = {out->view, x.view, dy.view, targets.view, dloss.view, axes};
    size_t bytes = 0;
    OK(call(t->stream, op, &given, &bytes));
    EXPECT(n < 4 || !bytes || bytes < (size_t)x.count * iso_dtype_size(pair[1]));
    OK(iso_stream_set_workspace(t->stream, test_memory(t->device, bytes + 1), bytes));
    OK(call(t->stream, op, &given, NULL));
    const iso_tensor got = as_dense_rows(out, reduces(op) ? 0 : axes, rows, dense.out.shape[1]);
    EXPECT_SAME(got.data, dense.out.data, out->count, iso_dtype_size(pair[0]));
    OK(iso_stream_set_allocator(t->stream, NULL));
    test_free_all();
}

TEST(softmax_takes_any_axis_of_any_view)
{
    for (int round = 0; round < (t->emulated ? 196 : 980); round++) {
        const operation op = round % OPERATIONS;
        int64_t shape[ISO_MAX_DIMS];
        const int ndim = random_shape(shape, t->emulated ? 1 << 10 : 1 << 14);
        const unsigned axes = op == LOGSUMEXP ? (unsigned)random_below(1 << ndim)
                              : ndim          ? 1U << random_below(ndim)
                                              : 0;
        expect_dense_bits(t, op, pairs[(size_t)round / OPERATIONS % COUNT(pairs)], ndim, shape,
                          axes, true);
    }
}

/* Up to three blocks wait for each other on the stand-in, and up to 32 on a card. */
TEST(softmax_takes_rows_and_columns_of_any_length)
{
    static const int64_t shapes[][4] = {
        {300, 1, 1},   {70, 3, 1},     {100, 16, 1},   {70, 64, 1},  {40, 77, 1},
        {11, 768, 1},  {5, 1025, 1},   {3, 4096, 1},   {2, 8192, 1}, {2, 12004, 1},
        {2, 20001, 1}, {1, 50257, 1},  {1, 700, 40},   {1, 5000, 3}, {2, 33, 130},
        {7, 20, 49},   {3, 131072, 1}, {1, 300001, 1}, {1, 2500, 70}};
    for (size_t i = 0; i < COUNT(shapes) - (t->emulated ? 3 : 0); i++) {
        const bool few = t->emulated || shapes[i][1] > 100000;
        for (operation op = 0; op < OPERATIONS; op++)
            for (size_t p = few ? (i + op) % 3 : 0; p < COUNT(pairs); p += few ? 4 : 1)
                expect_dense_bits(t, op, pairs[p], 3, shapes[i], 2, false);
        expect_dense_bits(t, LOGSUMEXP, pairs[i % 3], 3, shapes[i], 3 + i % 2 * 2, false);
    }
}

TEST(softmax_takes_rows_that_end_anywhere)
{
    static const size_t narrow[] = {1, 0, 3, 1, 4, 5};
    const bool on_card = !t->emulated && t->device.kind != ISO_CPU;
    for (int round = 0; round < (on_card ? 210 : 42); round++) {
        int64_t shape[2];
        random_rows(shape, on_card ? 19 : 14, on_card && round % 11 == 0 ? 1 << 22 : 1 << 13);
        expect_dense_bits(t, round % OPERATIONS, pairs[narrow[(size_t)round % COUNT(narrow)]], 2,
                          shape, 2, false);
    }
}

/* The first lengths suit each size of team. Rows of an odd one start at each place in a vector. */
TEST(softmax_takes_16_bit_rows_that_a_gpu_holds_in_registers)
{
    static const int64_t lengths[] = {32, 56, 104, 200, 504, 2040, 821, 1023, 2047, 5121, 14337};
    for (size_t i = 0; i < COUNT(lengths); i++) {
        const int64_t n = lengths[i];
        const int64_t shape[] = {n <= 256 ? count_to_fill(t, n) : n < 4000 ? 9 : 3, n};
        for (size_t op = n <= 256 ? i : 0; op < OPERATIONS; op += n <= 256 ? 3 : 1)
            expect_dense_bits(t, op, pairs[1 + (i + op) % 2 * 2], 2, shape, 2, false);
    }
}

/* A thread, a block, or several blocks take each column. */
TEST(softmax_takes_columns_in_several_lines)
{
    const int64_t shapes[][3] = {
        {5, 3, 68}, {3, 7, 133}, {2, 77, 12}, {count_to_fill(t, 300L * 37), 300, 37}};
    for (size_t i = 0; i < COUNT(shapes); i++)
        for (size_t op = 0; op < OPERATIONS; op += i < 3 ? 1 : 3)
            expect_dense_bits(t, op, pairs[(i + op) % 2], 3, shapes[i], 2, false);
}

/* Its passes have different counts of totals, and a warp may be a pass ahead of the next. */
TEST(cross_entropy_takes_many_short_columns)
{
    if (t->emulated || t->device.kind == ISO_CPU)
        test_skip("only a real GPU's warps overtake each other");
    expect_dense_bits(t, CROSS_ENTROPY, pairs[0], 3, (int64_t[]){3, 5, 400000}, 2, false);
}

/* ---- Values ---- */

/* Runs an operation on the target, from and to dense rows on the host. */
static void run_on(const target *t, operation op, operands *host)
{
    operands there = *host;
    const iso_tensor *from[] = {&host->x, &host->dy, &host->targets, &host->dloss};
    iso_tensor *to[] = {&there.x, &there.dy, &there.targets, &there.dloss};
    for (size_t k = 0; k < COUNT(from); k++) {
        if (!from[k]->dtype)
            continue;
        array a = dense_array_of(t, from[k]->dtype, 2, from[k]->shape, 0);
        array_write(&a, from[k]->data);
        *to[k] = a.view;
    }
    const int64_t shape[] = {host->x.shape[0], reduces(op) ? 1 : host->x.shape[1]};
    array out = dense_array_of(t, host->out.dtype ? host->out.dtype : host->x.dtype, 2, shape, 0);
    there.out = out.view;
    there.axes = 2;
    OK(call(t->stream, op, &there, NULL));
    host->out = iso_tensor_dense(array_values(&out), cpu, out.view.dtype, 2, shape);
}

static iso_tensor rows_of(iso_dtype dtype, int64_t rows, int64_t n, void *values)
{
    return iso_tensor_dense(values, cpu, dtype, 2, (int64_t[]){rows, n});
}

/* docs/softmax.md gives these bounds. */
static void expect_accurate_row(operation op, const operands *o, int64_t row)
{
    const int64_t n = o->x.shape[1];
    const bool wide = o->x.dtype == ISO_F64;
    const long double unit = wide ? 0x1p-52L : 0x1p-23L;
    const long double relative = wide ? 4 * unit : 6e-6L;
    const int64_t label = ((const int64_t *)o->targets.data)[row];
    long double top = -INFINITY;
    long double total = 0;
    long double dot = 0;
    long double size = 0; /* of the terms of `dot` */
    for (int64_t i = row * n; i < (row + 1) * n; i++)
        top = fmaxl(top, value_at(&o->x, i));
    for (int64_t i = row * n; i < (row + 1) * n; i++) {
        const long double x = value_at(&o->x, i);
        const long double term = value_at(&o->dy, i) * (op == SOFTMAX_BACKWARD ? x : 1);
        total += expl(x - top);
        dot += term;
        size += fabsl(term);
    }
    for (int64_t i = 0; i < o->out.shape[1]; i++) {
        const long double x = value_at(&o->x, row * n + (op == CROSS_ENTROPY ? label : i));
        const long double dy = value_at(&o->dy, row * n + i);
        const long double dloss = value_at(&o->dloss, row);
        const long double p = expl(x - top) / total;
        const long double log_p = x - top - logl(total);
        const long double results[OPERATIONS][2] = {
            {p, relative * p},
            {log_p, 3 * unit * fmaxl(1, -log_p)},
            {top + logl(total), 3 * unit * fmaxl(1, fmaxl(fabsl(top), logl(total)))},
            {-log_p, 3 * unit * fmaxl(1, -log_p)},
            {x * (dy - dot), 4 * unit * fabsl(x) * (fabsl(dy) + size)},
            {dy - expl(x) * dot, unit * fabsl(dy) + relative * expl(x) * size},
            {(p - (i == label)) * dloss, (relative * p + unit * (i == label)) * fabsl(dloss)}};
        const long double got = value_at(&o->out, row * o->out.shape[1] + i);
        if (!(fabsl(got - results[op][0]) <= results[op][1] + (wide ? 0x1p-1074L : 0x1p-149L)))
            test_fail(__FILE__, __LINE__, "at %" PRId64 ", %" PRId64 ": %.20Lg, not %.20Lg", row, i,
                      got, results[op][0]);
    }
}

TEST(softmax_is_accurate_for_small_and_large_logits)
{
    static const struct {
        int64_t rows, n;
        long double top, spread;
    } cases[] = {{400, 2, 3, 6},       {300, 3, 40, 160},    {20, 100, 1, 2},
                 {20, 100, 0.3L, 110}, {10, 200, 1e4L, 100}, {10, 200, -1e6L, 30},
                 {10, 200, 0.7L, 760}, {4, 9, 1e30L, 2e30L}, {1, 9001, 5, 12}};
    for (size_t c = 0; c < COUNT(cases) * 2; c++) {
        const iso_dtype dtype = c % 2 ? ISO_F64 : ISO_F32;
        const int64_t n = cases[c / 2].n;
        const int64_t rows = cases[c / 2].rows * (t->emulated ? 1 : 8);
        const iso_tensor x = rows_of(
            dtype, rows, n, floats(dtype, rows * n, cases[c / 2].top, cases[c / 2].spread, false));
        operands o = {.dy = rows_of(dtype, rows, n, floats(dtype, rows * n, 1, 2, false)),
                      rows_of(ISO_I64, rows, 1, classes(ISO_I64, rows, n, false)),
                      rows_of(dtype, rows, 1, floats(dtype, rows, 1, 2, false))};
        iso_tensor results[OPERATIONS];
        for (operation op = 0; op < OPERATIONS; op++) {
            test_case("%s in %s, case %zu", names[op], iso_dtype_name(dtype), c / 2);
            o.x = op == SOFTMAX_BACKWARD       ? results[SOFTMAX]
                  : op == LOG_SOFTMAX_BACKWARD ? results[LOG_SOFTMAX]
                                               : x;
            run_on(t, op, &o);
            results[op] = o.out;
            for (int64_t row = 0; row < rows; row++)
                expect_accurate_row(op, &o, row);
        }
        test_free_all();
    }
}

TEST(softmax_of_16_bit_floats_is_the_float32_result_rounded_once)
{
    enum { ROWS = 5, N = 300 };
    for (int c = 0; c < 2 * OPERATIONS; c++) {
        const operation op = c / 2;
        const iso_dtype dtype = c % 2 ? ISO_F16 : ISO_BF16;
        test_case("%s in %s", names[op], iso_dtype_name(dtype));
        operands narrow = {
            .x = rows_of(dtype, ROWS, N, floats(dtype, ROWS * (int64_t)N, 0, 20, false)),
            rows_of(ISO_F32, ROWS, N, floats(ISO_F32, ROWS * (int64_t)N, 1, 2, false)),
            rows_of(ISO_I32, ROWS, 1, classes(ISO_I32, ROWS, N, false)),
            rows_of(dtype, ROWS, 1, floats(dtype, ROWS, 1, 2, false))};
        operands wide = narrow;
        wide.x = host_rows(ISO_F32, ROWS, N);
        for (int i = 0; i < ROWS * N; i++)
            ((float *)wide.x.data)[i] = (float)value_at(&narrow.x, i);
        run_on(t, op, &narrow);
        run_on(t, op, &wide);
        for (int64_t i = 0; i < ROWS * wide.out.shape[1]; i++)
            EXPECT(bits_at(narrow.out.data, dtype, i) == bits_for(dtype, value_at(&wide.out, i)));
    }
}

TEST(softmax_keeps_its_bits_when_a_row_is_padded_with_minus_infinity)
{
    static const operation forward[] = {SOFTMAX, LOG_SOFTMAX, LOGSUMEXP, CROSS_ENTROPY,
                                        CROSS_ENTROPY_BACKWARD};
    static const int64_t lengths[][2] = {{1, 2}, {5, 64}, {77, 1000}, {1500, 9000}};
    for (size_t c = 0; c < COUNT(forward) * COUNT(lengths) * 2; c++) {
        const operation op = forward[c % COUNT(forward)];
        const int64_t *n = lengths[c / COUNT(forward) / 2];
        const iso_dtype dtype = c / COUNT(forward) % 2 ? ISO_F64 : ISO_F32;
        test_case("%s of %" PRId64 " in %s", names[op], n[0], iso_dtype_name(dtype));
        void *values = floats(dtype, n[1], 3, 9, false);
        for (int64_t i = n[0]; i < n[1]; i++)
            set_bits_at(values, dtype, i, bits_for(dtype, -INFINITY));
        operands bare = {.x = rows_of(dtype, 1, n[0], values),
                         .targets = rows_of(ISO_I64, 1, 1, classes(ISO_I64, 1, n[0], false)),
                         rows_of(ISO_F32, 1, 1, (float[]){0.3F})};
        operands padded = bare;
        padded.x = rows_of(dtype, 1, n[1], values);
        run_on(t, op, &bare);
        run_on(t, op, &padded);
        EXPECT_SAME(padded.out.data, bare.out.data, bare.out.shape[1], iso_dtype_size(dtype));
        for (int64_t i = n[0]; i < padded.out.shape[1]; i++)
            EXPECT(value_at(&padded.out, i) == (op == LOG_SOFTMAX ? -INFINITY : 0));
    }
}

/* Every value here is exact in each dtype, so the bits must match. */
TEST(softmax_defines_rows_with_infinities_zeros_and_nan)
{
#define I INFINITY
    static const struct {
        float x[2], softmax[2], log_softmax[2], logsumexp, loss;
    } cases[] = {{{-I, -I}, {NAN, NAN}, {NAN, NAN}, -I, NAN},
                 {{I, 3}, {NAN, NAN}, {NAN, NAN}, I, NAN},
                 {{I, I}, {NAN, NAN}, {NAN, NAN}, I, NAN},
                 {{-I, I}, {NAN, NAN}, {NAN, NAN}, I, NAN},
                 {{I, -NAN}, {NAN, NAN}, {NAN, NAN}, NAN, NAN},
                 {{1, NAN}, {NAN, NAN}, {NAN, NAN}, NAN, NAN},
                 {{NAN, -I}, {NAN, NAN}, {NAN, NAN}, NAN, NAN},
                 {{-I, 2}, {0, 1}, {-I, 0}, 2, I},
                 {{-0.0F, -I}, {1, 0}, {0, -I}, 0, 0},
                 {{-1024, 1024}, {0, 1}, {-2048, 0}, 1024, 2048}};
#undef I
    for (size_t c = 0; c < COUNT(cases) * 4; c++) {
        const iso_dtype dtype = pairs[c % 4][0];
        const float *wanted[] = {cases[c / 4].softmax, cases[c / 4].log_softmax,
                                 &cases[c / 4].logsumexp, &cases[c / 4].loss};
        operands o = {.x = host_rows(dtype, 1, 2),
                      .targets = rows_of(ISO_I32, 1, 1, (int32_t[]){0})};
        for (int i = 0; i < 2; i++)
            set_bits_at(o.x.data, dtype, i, bits_for(dtype, cases[c / 4].x[i]));
        for (operation op = 0; op < COUNT(wanted); op++) {
            test_case("%s in %s, case %zu", names[op], iso_dtype_name(dtype), c / 4);
            run_on(t, op, &o);
            for (int64_t i = 0; i < o.out.shape[1]; i++)
                EXPECT(bits_at(o.out.data, dtype, i) == bits_for(dtype, wanted[op][i]));
        }
    }
}

TEST(logsumexp_survives_large_values_and_empty_rows)
{
    operands o = {.x = rows_of(ISO_F32, 3, 2,
                               (float[]){1000, 1000, 0x1.fffffep127F, -0x1.fffffep127F,
                                         -0x1.fffffep127F, -INFINITY})};
    run_on(t, LOGSUMEXP, &o);
    EXPECT_BITS(o.out.data, ((float[]){float_of(0x447a2c5d), 0x1.fffffep127F, -0x1.fffffep127F}),
                3);
    for (int wide = 0; wide < 2; wide++) {
        o = (operands){.x = host_rows(wide ? ISO_F64 : ISO_F32, 1, 0)};
        run_on(t, LOGSUMEXP, &o);
        EXPECT(value_at(&o.out, 0) == -INFINITY);
    }
}

static void expect_near(const iso_tensor *got, const double *want, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        EXPECT(fabsl(value_at(got, i) - want[i]) <= 3e-7 * fabs(want[i]));
}

TEST(cross_entropy_keeps_minus_infinity_out_of_other_rows_and_classes)
{
    operands o = {
        .x = rows_of(ISO_F32, 3, 3,
                     (float[]){0, 1, -INFINITY, -INFINITY, -INFINITY, -INFINITY, 0, -INFINITY, 1}),
        .targets = rows_of(ISO_I64, 3, 1, (int64_t[]){1, IGNORED, 2}),
        rows_of(ISO_F32, 3, 1, (float[]){1, NAN, 1})};
    run_on(t, CROSS_ENTROPY, &o);
    expect_near(&o.out, (double[]){0.3132617, 0, 0.3132617}, 3);
    run_on(t, CROSS_ENTROPY_BACKWARD, &o);
    const double p = 0.26894143;
    expect_near(&o.out, (double[]){p, -p, 0, 0, 0, 0, p, 0, -p}, 9);
}

TEST(cross_entropy_gives_nan_for_a_target_out_of_range)
{
    const int64_t far = INT64_C(1) << 32;
    int64_t targets[] = {2, -1, far, far + 1, far + IGNORED, INT64_MIN, INT64_MAX, far - 1};
    for (int c = 0; c < 4; c++) {
        const iso_dtype dtype = c % 2 ? ISO_F64 : ISO_F32;
        operands o = {.x = rows_of(dtype, 8, 2, floats(dtype, 16, 1, 2, false)),
                      .targets = rows_of(ISO_I64, 8, 1, targets),
                      rows_of(dtype, 8, 1, floats(dtype, 8, 0, 0, false))};
        run_on(t, c < 2 ? CROSS_ENTROPY : CROSS_ENTROPY_BACKWARD, &o);
        for (int64_t i = 0; i < 8 * o.out.shape[1]; i++)
            EXPECT(bits_at(o.out.data, dtype, i) == bits_for(dtype, NAN));
    }
}

TEST(cross_entropy_compares_targets_of_any_integer_dtype_by_value)
{
    static const struct {
        int64_t target, ignore_index;
        iso_dtype dtype;
        float loss;
    } cases[] = {{1, IGNORED, ISO_U8, 200},
                 {255, 255, ISO_U8, 0},
                 {255, -1, ISO_U8, NAN},
                 {-1, -1, ISO_I8, 0},
                 {1, 1, ISO_I16, 0},
                 {-1, -1, ISO_U64, NAN},
                 {INT64_MIN, INT64_MIN, ISO_I64, 0},
                 {1, (INT64_C(1) << 32) + 1, ISO_I32, 200}};
    const array logits = vector_of(t, 2, (float[]){100, -100});
    array loss = dense_array(t, 0, NULL, 0);
    for (size_t c = 0; c < COUNT(cases); c++) {
        test_case("case %zu", c);
        array targets = dense_array_of(t, cases[c].dtype, 0, NULL, 0);
        array_write(&targets, &cases[c].target); /* its low bytes */
        OK(iso_cross_entropy(t->stream, &loss.view, &logits.view, &targets.view, 0,
                             cases[c].ignore_index));
        EXPECT_BITS(array_read(&loss), &cases[c].loss, 1);
    }
}

TEST(softmax_refuses_bad_arguments_and_writes_nothing)
{
    iso_stream *s = t->stream;
    const array x = dense_array(t, 2, (int64_t[]){2, 3}, 0);
    const array y = dense_array(t, 2, (int64_t[]){2, 3}, 0);
    const array wide = dense_array_of(t, ISO_F64, 2, (int64_t[]){2, 3}, 0);
    const array loss = dense_array(t, 1, (int64_t[]){2}, 0);
    const array targets = dense_array_of(t, ISO_I32, 1, (int64_t[]){2}, 0);
    const iso_tensor turned = {x.view.data, t->device, ISO_F32, 2, {2, 3}, {1, 2}};
    const iso_tensor inside = iso_tensor_dense(x.view.data, t->device, ISO_F32, 1, (int64_t[]){2});
    const iso_tensor vast = {x.view.data, t->device, ISO_F32, 2, {2, INT64_C(1) << 32}, {1, 0}};
    const iso_status bad = ISO_ERR_ARGUMENT;
    REFUSED(iso_softmax(s, &y.view, NULL, 0), bad, "x is null");
    REFUSED(iso_softmax(s, NULL, &x.view, 0), bad, "y is null");
    REFUSED(iso_softmax(s, &y.view, &x.view, 2), bad, "axis is 2");
    REFUSED(iso_softmax(s, &loss.view, &x.view, 1), bad, "y has shape (2) but x has shape (2, 3)");
    REFUSED(iso_softmax(s, &turned, &x.view, 1), bad, "overlaps x");
    REFUSED(iso_softmax(s, &loss.view, &targets.view, 0), ISO_ERR_DTYPE, "x is int32");
    REFUSED(iso_softmax_workspace_size(s, &y.view, &x.view, 0, NULL), bad, "bytes");
    REFUSED(iso_log_softmax(s, &y.view, &wide.view, 0), ISO_ERR_DTYPE, "it must be float64");
    REFUSED(iso_logsumexp(s, &loss.view, &x.view, 4), bad, "axes is 0x4");
    REFUSED(iso_logsumexp(s, &inside, &x.view, 2), bad, "overlaps x");
    REFUSED(iso_softmax_backward(s, &y.view, &loss.view, &x.view, 1), bad, "dy has shape (2)");
    REFUSED(iso_log_softmax_backward(s, &turned, &x.view, &y.view, 1), bad, "dx overlaps dy");
    REFUSED(iso_cross_entropy(s, &loss.view, &x.view, &loss.view, 1, 0), ISO_ERR_DTYPE,
            "targets is float32");
    REFUSED(iso_cross_entropy(s, &loss.view, &x.view, &targets.view, 0, 0), bad,
            "targets has shape (2); it needs shape (1, 3)");
    REFUSED(iso_cross_entropy(s, &loss.view, &vast, &targets.view, 1, 0), bad, "2^31 classes");
    REFUSED(iso_cross_entropy_backward(s, &x.view, &inside, &y.view, &targets.view, 1, 0), bad,
            "dlogits overlaps dloss");
    expect_untouched(&x);
    expect_untouched(&y);
    expect_untouched(&loss);
}
