/* sample and topk, against a sort and weights in long double. */
#include "philox_reference.h"
#include "values.h"

#include <math.h>
#include <stdlib.h>

typedef struct ranked {
    long double value;
    int64_t index;
} ranked;

/* Positive if a is the greater. */
static int compare_values(long double a, long double b)
{
    return isnan(a) || isnan(b) ? (isnan(a) != 0) - (isnan(b) != 0) : (a > b) - (a < b);
}

static int by_rank(const void *first, const void *second, void *smallest)
{
    const ranked *a = first;
    const ranked *b = second;
    const int order = compare_values(b->value, a->value) * (*(bool *)smallest ? -1 : 1);
    return order ? order : a->index < b->index ? -1 : 1;
}

static ranked *sorted_row(const void *values, iso_dtype dtype, int64_t first, int64_t step,
                          int64_t length, bool smallest)
{
    ranked *row = test_memory(cpu, (size_t)(length + 1) * sizeof *row);
    for (int64_t i = 0; i < length; i++)
        row[i] = (ranked){exact_value(dtype, bits_at(values, dtype, first + i * step)), i};
    qsort_r(row, (size_t)length, sizeof *row, by_rank, &smallest);
    return row;
}

static long double unit(void) { return (long double)random_below(1 << 30) * 0x1p-30L; }

/* ---- topk ---- */

/* The shape is (outer, length, inner). If `distinct` is not 0, only so many values occur. */
static void check_topk(const target *t, iso_dtype dtype, const int64_t shape[3], int64_t k,
                       int64_t distinct, bool tangled)
{
    const bool smallest = random_below(3) == 0;
    const iso_dtype index_dtype = random_below(2) ? ISO_I32 : ISO_I64;
    const int64_t out_shape[] = {shape[0], k, shape[2]};
    array x = tangled ? random_array_of(t, dtype, 3, shape, false)
                      : dense_array_of(t, dtype, 3, shape, random_below(3));
    array values = random_array_of(t, dtype, 3, out_shape, false);
    array indices = random_array_of(t, index_dtype, 3, out_shape, false);
    test_case("%s, k = %" PRId64 ", smallest %d", describe_view(&x.view), k, smallest);
    void *input = hard_values(dtype, x.count);
    for (int64_t i = distinct; distinct && i < x.count; i++)
        set_bits_at(input, dtype, i, bits_at(input, dtype, random_below(distinct)));
    array_write(&x, input);

    size_t bytes = 0;
    OK(iso_topk_workspace_size(t->stream, &values.view, &indices.view, &x.view, 1, smallest,
                               &bytes));
    OK(iso_stream_set_workspace(t->stream, test_memory(t->device, bytes), bytes));
    OK(iso_topk(t->stream, &values.view, &indices.view, &x.view, -2, smallest));
    const void *got_values = array_values(&values);
    const void *got_indices = array_values(&indices);
    for (int64_t row = 0; row < shape[0] * shape[2]; row++) {
        const int64_t outer = row / shape[2];
        const int64_t first = outer * shape[1] * shape[2] + row % shape[2];
        const ranked *want = sorted_row(input, dtype, first, shape[2], shape[1], smallest);
        for (int64_t j = 0; j < k; j++) {
            const int64_t at = (outer * k + j) * shape[2] + row % shape[2];
            EXPECT(bits_at(got_indices, index_dtype, at) == (uint64_t)want[j].index);
            EXPECT(bits_at(got_values, dtype, at) ==
                   (isnan(want[j].value)
                        ? bits_for(dtype, NAN)
                        : bits_at(input, dtype, first + want[j].index * shape[2])));
        }
    }
    OK(iso_stream_set_allocator(t->stream, NULL));
    test_free_all();
}

TEST(topk_of_short_rows_in_every_dtype)
{
    static const iso_dtype dtypes[] = {REAL_DTYPES};
    static const int64_t lengths[] = {1, 5, 8, 9, 64, 100, 256};
    for (size_t d = 1; d < COUNT(dtypes); d++) {
        for (size_t i = 0; i < COUNT(lengths); i++) {
            const int64_t shape[] = {1 + random_below(t->emulated ? 3 : 40), lengths[i],
                                     i % 2 ? 2 : 1};
            const int64_t most = lengths[i] < 40 || (d + i) % 5 == 0 ? lengths[i] : 12;
            check_topk(t, dtypes[d], shape, 1 + random_below(most), d % 2 ? 0 : 6, (d + i) % 2);
        }
    }
}

TEST(topk_of_long_rows_for_any_k)
{
    static const struct {
        iso_dtype dtype;
        int64_t rows, length, k, distinct;
    } cases[] = {{ISO_F32, 5, 257, 8, 0},        {ISO_F64, 3, 600, 32, 5},
                 {ISO_F32, 2, 300, 33, 0},       {ISO_F32, 2, 4096, 4096, 0},
                 {ISO_BF16, 2, 4097, 50, 0},     {ISO_F16, 1, 20000, 1024, 0},
                 {ISO_F32, 2, 8200, 1025, 9},    {ISO_I32, 1, 12289, 12289, 0},
                 {ISO_U8, 2, 9000, 1, 0},        {ISO_F32, 1, 9000, 300, 1},
                 {ISO_F64, 2, 2049, 3, 0},       {ISO_I64, 1, 11000, 512, 0},
                 {ISO_U64, 2, 6145, 2500, 40},   {ISO_I16, 20, 1000, 32, 0},
                 {ISO_F32, 3, 128256, 50, 0},    {ISO_F64, 2, 300001, 70000, 0},
                 {ISO_BF16, 1, 1 << 21, 1000, 0}};
    for (size_t i = 0; i < COUNT(cases); i++)
        if (!t->emulated || cases[i].length < 100000)
            check_topk(t, cases[i].dtype, (int64_t[]){cases[i].rows, cases[i].length, 1},
                       cases[i].k, cases[i].distinct, i % 3 == 2);
}

TEST(topk_refuses_without_writing)
{
    const array x = vector_of(t, 3, (float[]){1, 2, 3});
    const array values = vector_of(t, 2, NULL);
    const array many = vector_of(t, 4, NULL);
    const array indices = dense_array_of(t, ISO_I64, 1, (int64_t[]){3}, 0);
    const iso_tensor *v = &values.view;
    REFUSED(iso_topk(t->stream, &many.view, NULL, &x.view, 0, 0), ISO_ERR_ARGUMENT, "k is 4");
    REFUSED(iso_topk(t->stream, v, &indices.view, &x.view, 0, 0), ISO_ERR_ARGUMENT, "must be (2)");
    REFUSED(iso_topk(t->stream, NULL, v, &x.view, 0, 0), ISO_ERR_DTYPE, "int32 or int64");
    REFUSED(iso_topk(t->stream, &indices.view, NULL, &x.view, 0, 0), ISO_ERR_DTYPE, "values");
    REFUSED(iso_topk(t->stream, NULL, NULL, &x.view, 0, 0), ISO_ERR_ARGUMENT, "both null");
    REFUSED(iso_topk(t->stream, v, NULL, &x.view, 1, 0), ISO_ERR_ARGUMENT, "axis");
    REFUSED(iso_topk(t->stream, v, NULL, &x.view, 0, 2), ISO_ERR_ARGUMENT, "flags");
    REFUSED(iso_topk(t->stream, &x.view, NULL, &x.view, 0, 0), ISO_ERR_ARGUMENT, "overlap");
    expect_untouched(&values);
    expect_untouched(&indices);
}

/* ---- sample ---- */

typedef struct request {
    int64_t key, position, top_k;
    float temperature, top_p, min_p;
} request;

/* The true weights differ a little from the library's, so a draw or a cut that falls this near to
 * an edge is not judged. */
#define MARGIN 1e-6L

static bool is_near(long double a, long double b) { return fabsl(a - b) < MARGIN * b; }

/* Gives the token, or -2 if it is too near to tell. */
static int64_t reference_token(const ranked *row, int64_t length, const request *r, double *logprob)
{
    long double *weights = test_memory(cpu, (size_t)length * sizeof *weights);
    const int64_t count = r->top_k && r->top_k < length ? r->top_k : length;
    long double all = 0;
    for (int64_t i = 0; i < length; i++) {
        weights[row[i].index] = i < count ? expl((row[i].value - row->value) / r->temperature) : 0;
        all += weights[row[i].index];
    }
    bool unsure = false;
    long double running = 0;
    long double total = 0;
    for (int64_t i = 0; i < count; i++) {
        long double *weight = weights + row[i].index;
        const bool kept = (r->top_p == 1 || running < r->top_p * all) && *weight >= r->min_p;
        unsure |= (r->top_p < 1 && is_near(running, r->top_p * all)) || is_near(*weight, r->min_p);
        running += *weight;
        *weight *= kept;
        total += *weight;
    }
    uint32_t words[4];
    reference_block((uint64_t)r->key, (uint64_t)r->position, 0, words);
    const long double draw = (words[1] * 0x1p-32L + words[0] * 0x1p-64L) * total;
    int64_t token = 0;
    for (running = *weights; running <= draw;)
        running += weights[++token];
    *logprob = (double)logl(weights[token] / total);
    return unsure || is_near(running, draw) || is_near(running - weights[token], draw) ? -2 : token;
}

/* One field of each request, as a vector on the target. */
static iso_tensor field(const target *t, const void *first, iso_dtype dtype, int64_t rows)
{
    void *values = test_memory(cpu, (size_t)rows * sizeof(int64_t));
    for (int64_t i = 0; i < rows; i++)
        set_bits_at(values, dtype, i, bits_at((const char *)first + i * sizeof(request), dtype, 0));
    array a = random_array_of(t, dtype, 1, &rows, false);
    array_write(&a, values);
    return a.view;
}

typedef struct drawn {
    const int32_t *tokens;
    const float *logprobs;
} drawn;

static drawn run_sample(const target *t, iso_dtype dtype, const void *logits, int64_t rows,
                        int64_t length, const request *r, bool tangled)
{
    const int64_t shape[] = {rows, length};
    array x = tangled ? random_array_of(t, dtype, 2, shape, false)
                      : dense_array_of(t, dtype, 2, shape, 1);
    array tokens = random_array_of(t, ISO_I32, 1, shape, false);
    array logprobs = random_array(t, 1, shape, false);
    array_write(&x, logits);
    const iso_tensor v[] = {
        field(t, &r->key, ISO_I64, rows),         field(t, &r->position, ISO_I64, rows),
        field(t, &r->temperature, ISO_F32, rows), field(t, &r->top_k, ISO_I64, rows),
        field(t, &r->top_p, ISO_F32, rows),       field(t, &r->min_p, ISO_F32, rows)};
    size_t bytes = 0;
    OK(iso_sample_workspace_size(t->stream, &tokens.view, &logprobs.view, &x.view, v, v + 1, v + 2,
                                 v + 3, v + 4, v + 5, &bytes));
    OK(iso_stream_set_workspace(t->stream, test_memory(t->device, bytes), bytes));
    OK(iso_sample(t->stream, &tokens.view, &logprobs.view, &x.view, v, v + 1, v + 2, v + 3, v + 4,
                  v + 5));
    const drawn result = {array_values(&tokens), array_read(&logprobs)};
    OK(iso_stream_set_allocator(t->stream, NULL));
    return result;
}

/* Bell-shaped. A coarse row has few values, and a masked one is mostly -inf. */
static void fill_logits(void *logits, iso_dtype dtype, int64_t first, int64_t length)
{
    static const double spreads[] = {0.003, 2, 6, 40};
    const double spread = spreads[random_below(4)];
    const bool coarse = random_below(4) == 0;
    const bool masked = random_below(4) == 0;
    for (int64_t i = 0; i < length; i++) {
        const long double x = (unit() + unit() + unit() - 1.5) * spread;
        const long double logit = masked && i && random_below(8) ? -INFINITY
                                  : coarse                       ? roundl(x)
                                                                 : x;
        set_bits_at(logits, dtype, first + i, bits_for(dtype, logit));
    }
}

static request random_request(int64_t row, int64_t length)
{
    const int64_t ks[] = {2, 40, 1 + length / 5, 1 + length / 2, length + 1};
    return (request){.key = (int64_t)test_random(),
                     .position = (int64_t)test_random(),
                     .temperature = (float)(0.2 + unit()),
                     .top_k = row & 1 ? ks[random_below(5)] : 0,
                     .top_p = row & 2 ? 1 : (float)(0.05 + 0.94 * unit()),
                     .min_p = row % 5 == 4 ? (float)(0.3 * unit()) : 0};
}

TEST(sample_follows_a_sort_and_equals_the_cpu)
{
    enum { MOST_ROWS = 300 };
    static const iso_dtype dtypes[] = {ISO_F32, ISO_BF16, ISO_F64, ISO_F16};
    static const int64_t lengths[] = {1,    7,    9,    33,   64,     65,    512,
                                      1000, 4096, 4097, 9001, 128256, 300007};
    int judged = 0;
    int all = 0;
    for (size_t i = 0; i < COUNT(lengths) * (t->emulated ? 1 : 2); i++) {
        const int64_t length = lengths[i % COUNT(lengths)];
        const iso_dtype dtype = dtypes[i % 4];
        const int64_t rows = length < 10       ? MOST_ROWS
                             : length > 100000 ? 4 * !t->emulated
                             : t->emulated     ? 5
                                               : 20;
        const target host = {.device = cpu, .stream = test_stream(cpu)};
        request requests[MOST_ROWS];
        void *logits = test_memory(cpu, (size_t)(rows * length + 1) * sizeof(double));
        for (int64_t row = 0; row < rows; row++) {
            fill_logits(logits, dtype, row * length, length);
            requests[row] = random_request(row, length);
        }
        test_case("%s, %" PRId64 " logits", iso_dtype_name(dtype), length);
        const drawn got = run_sample(t, dtype, logits, rows, length, requests, i % 3 == 1);
        const drawn on_cpu = run_sample(&host, dtype, logits, rows, length, requests, false);
        EXPECT_BITS(got.tokens, on_cpu.tokens, rows);
        EXPECT_BITS(got.logprobs, on_cpu.logprobs, rows);
        for (int64_t row = 0; row < rows; row++, all++) {
            double logprob = 0;
            const int64_t want =
                reference_token(sorted_row(logits, dtype, row * length, 1, length, false), length,
                                requests + row, &logprob);
            EXPECT(want == -2 ||
                   (got.tokens[row] == want && fabs(got.logprobs[row] - logprob) < 1e-5));
            judged += want != -2;
        }
        test_free_all();
    }
    EXPECT(judged > 0.95 * all);
}

/* Each case's logits are the last of a row, after -inf. */
TEST(sample_of_special_rows_leaves_the_others_right)
{
    enum { N = 5, TOKEN_1_OR_3 = -2 };
    static const struct {
        float logits[N];
        request request;
        int token, kept;
    } cases[] = {
        {{0, NAN, 1, 2, 3}, {.temperature = 1, .top_p = 1}, -1, 0},
        {{0, 1, 2, 3, -NAN}, {.temperature = 0, .top_p = 1}, -1, 0},
        {{-INFINITY, -INFINITY, -INFINITY, -INFINITY, -INFINITY}, {.temperature = 1}, -1, 0},
        {{3e38F, INFINITY, 0, INFINITY, 1}, {.temperature = 1, .top_p = 1}, TOKEN_1_OR_3, 2},
        {{-1, -0.0F, 0, -2, -3}, {.temperature = 0, .top_p = 1}, 1, 1},
        {{0, 0x1p-149F, 0, 0x1p-149F, 0}, {.temperature = 1e-45F, .top_p = 1}, TOKEN_1_OR_3, 2},
        {{-3e38F, 3e38F, 0, 3e38F, 0}, {.temperature = 1, .top_p = 0}, 1, 1},
        {{0, 1, 0, 1, 1}, {.temperature = 1, .top_k = 2, .top_p = 1}, TOKEN_1_OR_3, 2},
        {{0.9F, 1, 0.9F, 1, 0}, {.temperature = 1, .top_k = 2, .top_p = 1}, TOKEN_1_OR_3, 2},
        {{0.9F, 1, 0.9F, 1, 0}, {.temperature = 1, .top_p = 0.4F}, TOKEN_1_OR_3, 2},
        {{-99, 1, -99, 1, -99}, {.temperature = 1, .top_k = 4, .top_p = 1}, TOKEN_1_OR_3, 2},
        {{-99, 1, -99, 1, 1}, {.temperature = 1, .top_p = 2 / 3.0F}, TOKEN_1_OR_3, 2},
        {{0, 1, 0, 1, 0}, {.temperature = 1, .top_p = 1, .min_p = 1}, TOKEN_1_OR_3, 2},
        {{0}, {.temperature = -1, .top_p = 1}, -1, 0},
        {{0}, {.temperature = INFINITY, .top_p = 1}, -1, 0},
        {{0}, {.temperature = 1, .top_k = -1, .top_p = 1}, -1, 0},
        {{0}, {.temperature = 1, .top_p = NAN}, -1, 0},
        {{0}, {.temperature = 1, .top_p = 1, .min_p = 1.5F}, -1, 0},
    };
    const int64_t rows = COUNT(cases);
    for (int64_t length = N; length < 5000; length += 4200) {
        request requests[COUNT(cases)];
        float *logits = host_floats(rows * length);
        for (int64_t i = 0; i < rows * length; i++)
            logits[i] = -INFINITY;
        for (int64_t row = 0; row < rows; row++) {
            memcpy(logits + (row + 1) * length - N, cases[row].logits, sizeof cases->logits);
            requests[row] = cases[row].request;
            requests[row].key = row;
        }
        const drawn got = run_sample(t, ISO_F32, logits, rows, length, requests, false);
        for (int64_t row = 0; row < rows; row++) {
            test_case("row %" PRId64 ", of %" PRId64 " logits", row, length);
            const int coin = (int)(reference_word((uint64_t)row, 0, 1) >> 31);
            const int token = cases[row].token == TOKEN_1_OR_3 ? 1 + 2 * coin : cases[row].token;
            EXPECT(got.tokens[row] == (token < 0 ? -1 : length - N + token));
            EXPECT_BITS(got.logprobs + row,
                        &(float){token < 0 ? NAN : 0 - logf((float)cases[row].kept)}, 1);
        }
    }
}

TEST(sample_refuses_without_writing)
{
    const array x = dense_array(t, 2, (int64_t[]){2, 3}, 0);
    const array tokens = dense_array_of(t, ISO_I64, 1, (int64_t[]){2}, 0);
    const array three = dense_array_of(t, ISO_I64, 1, (int64_t[]){3}, 0);
    const iso_tensor *y = &tokens.view;
    const iso_tensor *key = &(iso_tensor){.data = &(int32_t){-1}, .dtype = ISO_I32};
    const iso_tensor *half = &(iso_tensor){.data = &(double){1.5}, .dtype = ISO_F64};
    iso_stream *s = t->stream;
    REFUSED(iso_sample(s, y, NULL, &x.view, NULL, NULL, NULL, NULL, NULL, NULL), ISO_ERR_ARGUMENT,
            "keys");
    REFUSED(iso_sample(s, y, NULL, &x.view, half, NULL, NULL, NULL, NULL, NULL), ISO_ERR_DTYPE,
            "keys is float64");
    REFUSED(iso_sample(s, y, NULL, &x.view, key, &three.view, NULL, NULL, NULL, NULL),
            ISO_ERR_ARGUMENT, "positions has shape (3)");
    REFUSED(iso_sample(s, y, NULL, &x.view, key, NULL, key, NULL, NULL, NULL), ISO_ERR_ARGUMENT,
            "temperature is -1");
    REFUSED(iso_sample(s, y, NULL, &x.view, key, NULL, NULL, key, NULL, NULL), ISO_ERR_ARGUMENT,
            "top_k is -1");
    REFUSED(iso_sample(s, y, NULL, &x.view, key, NULL, NULL, NULL, half, NULL), ISO_ERR_ARGUMENT,
            "top_p is 1.5");
    REFUSED(iso_sample(s, y, NULL, &x.view, key, NULL, NULL, NULL, NULL, half), ISO_ERR_ARGUMENT,
            "min_p is 1.5");
    REFUSED(iso_sample(s, y, NULL, &x.view, y, NULL, NULL, NULL, NULL, NULL), ISO_ERR_ARGUMENT,
            "overlap");
    REFUSED(iso_sample(s, y, y, &x.view, key, NULL, NULL, NULL, NULL, NULL), ISO_ERR_DTYPE,
            "logprobs");
    REFUSED(iso_sample(s, &three.view, NULL, &x.view, key, NULL, NULL, NULL, NULL, NULL),
            ISO_ERR_ARGUMENT, "must be (2)");
    iso_tensor huge = x.view;
    huge.shape[1] = (1 << 23) + 1;
    huge.strides[1] = 0;
    REFUSED(iso_sample(s, y, NULL, &huge, key, NULL, NULL, NULL, NULL, NULL), ISO_ERR_ARGUMENT,
            "at most 8388608");
    expect_untouched(&tokens);
}
