#include "floats.h"
#include "matmul_cases.h"
#include "matmul_reference.h"
#include "values.h"

#include <stdio.h>
#include <stdlib.h>

enum { PANEL = 16384 };

static const iso_dtype dtypes[] = {ISO_F16, ISO_BF16, ISO_F32, ISO_F64};

static size_t dtype_count(iso_order order) { return order == ISO_ORDER_FMA ? COUNT(dtypes) : 2; }

static int64_t random_extent(int64_t most)
{
    return random_below(12) ? 1 + random_below(1 + random_below(most)) : random_below(2);
}

static iso_dtype maybe_widened(iso_dtype dtype)
{
    return dtype != ISO_F64 && random_below(2) ? ISO_F32 : dtype;
}

static matmul_values random_values(void)
{
    return random_below(2) ? ORDINARY : (matmul_values)random_below(KINDS_OF_VALUES);
}

static void maybe_add_bias(const target *t, matmul_case *x)
{
    if (!x->ends && random_below(2))
        x->bias = broadcast_input(t, random_below(2) ? x->a.view.dtype : x->c.view.dtype,
                                  &x->c.view, random_below(2));
}

static void check_any_views(const target *t, iso_order order)
{
    for (size_t round = 0; round < (t->emulated ? 8 : 48) * dtype_count(order); round++) {
        const iso_dtype dtype = dtypes[round % dtype_count(order)];
        const int batched = (int)random_below(3);
        const int32_t parts = random_below(2) ? 1 : 1 << random_below(6);
        const int64_t most = batched ? 50 : t->emulated ? 150 : 300;
        int64_t shapes[3][4];
        for (int d = 0; d < 2; d++) {
            shapes[0][d] = 1 + random_below(3);
            for (int i = 1; i < 3; i++)
                shapes[i][d] = random_below(3) ? shapes[0][d] : 1;
        }
        shapes[0][2] = shapes[1][2] = random_extent(most);
        shapes[0][3] = shapes[2][3] = random_extent(most);
        shapes[1][3] = shapes[2][2] = parts * random_extent((t->emulated ? 600 : 1500) / parts);
        const int b_batched = (int)random_below(batched + 1);
        matmul_case x = {.order = order, .parts = parts, .values = random_values()};
        x.c = random_array_of(t, maybe_widened(dtype), 2 + batched, shapes[0] + 2 - batched, false);
        x.a = random_array_of(t, dtype, 2 + batched, shapes[1] + 2 - batched, true);
        x.b = random_array_of(t, dtype, 2 + b_batched, shapes[2] + 2 - b_batched, true);
        maybe_add_bias(t, &x);
        check_product(t, &x);
    }
}

TEST(matmul_of_any_views_follows_the_fma_order) { check_any_views(t, ISO_ORDER_FMA); }

TEST(matmul_of_any_views_follows_the_tensor_core_order)
{
    check_any_views(t, ISO_ORDER_TENSOR_CORE);
}

/* Aligned and dense, by rows or by columns. A count of 0 leaves the batch axis out. */
static array matrices(const target *t, iso_dtype dtype, int64_t count, int64_t rows,
                      int64_t columns, bool by_columns)
{
    array x =
        dense_array_of(t, dtype, count ? 3 : 2, (int64_t[]){count, rows, columns} + !count, 0);
    if (by_columns) {
        x.view.strides[x.view.ndim - 2] = 1;
        x.view.strides[x.view.ndim - 1] = rows;
    }
    return x;
}

/* The slowest kind of device that runs a case. */
typedef enum reach { STANDIN, CPU, CARD } reach;

static const struct shape {
    reach needs;
    int batch, m, n, k, parts;
    matmul_values values;
} shapes[] = {
    {STANDIN, 0, 250, 384, 264, 1, ORDINARY},
    {STANDIN, 0, 256, 384, 40, 1, TINY},
    {STANDIN, 0, 128, 96, 5, 1, TINY},
    {STANDIN, 0, 8, 256, 520, 1, SPECIAL},
    {STANDIN, 0, 16, 96, 1056, 2, WIDE},
    {STANDIN, 0, 32, 96, 2312, 1, ORDINARY},
    {STANDIN, 0, 64, 1536, 56, 1, ORDINARY},
    {STANDIN, 0, 64, 1536, 36, 1, SPECIAL},
    {STANDIN, 0, 2, 3, 2 * PANEL + 1, 1, ORDINARY},
    {STANDIN, 0, 1, 1, 2 * (2 * PANEL + 8), 2, ORDINARY},
    {STANDIN, 0, 256, 256, 8, 2, SPECIAL},
    {STANDIN, 0, 8, 64, 512, 64, TINY},
    {STANDIN, 300, 1, 1, 72, 1, ORDINARY},
    {STANDIN, 20, 16, 16, 16, 1, TINY},
    {CPU, 0, 5, 7, 7 * PANEL - 9, 1, ORDINARY},
    {CPU, 0, 1, 1, 19 * PANEL, 1, ORDINARY},
    {CPU, 0, 260, 40, PANEL + 304, 1, ORDINARY},
    {CPU, 3, 1, 520, 1024, 4, WIDE},
    {CARD, 0, 1408, 1536, 520, 1, ORDINARY},
    {CARD, 0, 1408, 1536, 260, 1, TINY},
    {CARD, 0, 1501, 1403, 301, 1, SPECIAL},
    {CARD, 0, 1024, 2304, 768, 8, WIDE},
    {CARD, 0, 1, 4096, 1024, 1, ORDINARY},
    {CARD, 0, 16, 4104, 1024, 2, ORDINARY},
    {CARD, 0, 64, 4096, 1024, 1, ORDINARY},
    {CARD, 0, 200, 1000, 1000, 1, ORDINARY},
    {CARD, 0, 256, 260, PANEL + 8, 1, ORDINARY},
    {CARD, 12, 384, 384, 64, 1, ORDINARY},
};

/* A slow device takes each case in one dtype, and a card in all. */
static void check_dense_shapes(const target *t, iso_order order)
{
    const reach most = t->emulated ? STANDIN : t->device.kind == ISO_CPU ? CPU : CARD;
    for (size_t i = 0; i < COUNT(shapes) * dtype_count(order); i++) {
        const struct shape *s = shapes + i / dtype_count(order);
        const iso_dtype dtype = dtypes[i % dtype_count(order)];
        const bool is_large = s->needs == CPU || (most == STANDIN && order != ISO_ORDER_FMA);
        if (s->needs > most ||
            (most < CARD && is_large && (i - (size_t)(s - shapes)) % dtype_count(order)))
            continue;
        if (t->emulated && order != ISO_ORDER_FMA && s->m * s->n * s->k > 1 << 21)
            continue; /* they are there to reach the fma order's wide tiles */
        matmul_case x = {.order = order, .parts = s->parts, .values = s->values};
        x.c = matrices(t, maybe_widened(dtype), s->batch, s->m, s->n, !random_below(4));
        x.a = matrices(t, dtype, s->batch, s->m, s->k, !random_below(3));
        x.b = matrices(t, dtype, s->batch, s->k, s->n, random_below(2));
        maybe_add_bias(t, &x);
        check_product(t, &x);
    }
}

TEST(matmul_of_whole_tiles_and_many_panels_follows_the_fma_order)
{
    check_dense_shapes(t, ISO_ORDER_FMA);
}

TEST(matmul_of_whole_tiles_and_many_panels_follows_the_tensor_core_order)
{
    check_dense_shapes(t, ISO_ORDER_TENSOR_CORE);
}

/* A CPU chooses its kernel by the shape and the layout. Each shape has ragged edges. */
TEST(matmul_follows_the_order_in_each_kernel_of_a_cpu)
{
    static const struct {
        int batch, a_batch, m, n, k;
    } kinds[] = {{0, 0, 1, 83, 301},   {0, 0, 11, 50, 301}, {0, 0, 2, 19, 4135},
                 {0, 0, 29, 115, 269}, {0, 0, 29, 21, 269}, {0, 0, 19, 37, 3},
                 {0, 0, 1, 1, 4999},   {0, 0, 2, 3, 2999},  {19, 19, 1, 1, 301},
                 {19, 19, 2, 3, 45},   {19, 19, 5, 9, 7},   {9, 0, 65, 2, 67}};
    if (t->device.kind != ISO_CPU)
        test_skip("these shapes are chosen for the CPU's kernels");
    const size_t fma_dtypes = dtype_count(ISO_ORDER_FMA);
    for (size_t i = 0; i < COUNT(kinds); i++) {
        for (size_t round = 0; round < 4 * (fma_dtypes + 2); round++) {
            const iso_dtype dtype = dtypes[round / 4 % fma_dtypes];
            matmul_case x = {.order =
                                 round / 4 < fma_dtypes ? ISO_ORDER_FMA : ISO_ORDER_TENSOR_CORE,
                             .parts = 1,
                             .values = random_values()};
            x.c = matrices(t, maybe_widened(dtype), kinds[i].batch, kinds[i].m, kinds[i].n, false);
            x.a = matrices(t, dtype, kinds[i].a_batch, kinds[i].m, kinds[i].k, round & 1);
            x.b = matrices(t, dtype, kinds[i].batch, kinds[i].k, kinds[i].n, round & 2);
            maybe_add_bias(t, &x);
            check_product(t, &x);
        }
    }
}

/* Ascending, and at times short of the size. If `bad`, a third are anything. */
static int64_t *random_ends(int64_t groups, int64_t size, bool bad)
{
    int64_t *ends = test_memory(cpu, (size_t)(groups + 1) * sizeof *ends);
    const int64_t wrong[] = {-1, 0, size / 3, size + 1, INT32_MIN, INT64_MAX, INT64_MIN};
    for (int64_t g = 0, end = 0; g < groups; g++) {
        end += random_below(4) ? random_below(1 + 2 * (size - end) / (groups - g + 1)) : 0;
        ends[g] = bad && !random_below(3)              ? wrong[random_below(COUNT(wrong))]
                  : g + 1 == groups && random_below(2) ? size
                                                       : end;
    }
    return ends;
}

static void check_groups(const target *t, iso_order order)
{
    const bool is_card = t->device.kind != ISO_CPU && !t->emulated;
    for (size_t round = 0; round < (t->emulated ? 4 : 24) * dtype_count(order); round++) {
        const iso_dtype dtype = dtypes[round % dtype_count(order)];
        const bool cuts_k = round / dtype_count(order) % 2;
        const bool is_dense = random_below(2);
        const int64_t unit = is_dense ? 8 : 1;
        const int64_t most = (is_card ? 900 : 200) / unit;
        matmul_case x = {.order = order, .values = random_values()};
        x.parts = cuts_k || random_below(3) ? 1 : 4;
        x.groups = is_dense ? 1 + random_below(5) : random_extent(9);
        const int64_t m = unit * random_extent(cuts_k ? most : 3 * most);
        const int64_t n = unit * random_extent(most);
        const int64_t k = unit * x.parts * random_extent((cuts_k ? 900 : 400) / unit / x.parts);
        x.ends = random_ends(x.groups, cuts_k ? k : m, !random_below(3));
        if (is_dense) {
            x.c = matrices(t, maybe_widened(dtype), cuts_k * x.groups, m, n, false);
            x.a = matrices(t, dtype, 0, m, k, cuts_k);
            x.b = matrices(t, dtype, !cuts_k * x.groups, k, n, random_below(2));
        } else {
            x.c = random_array_of(t, maybe_widened(dtype), 2 + cuts_k,
                                  (int64_t[]){x.groups, m, n} + !cuts_k, false);
            x.a = random_array_of(t, dtype, 2, (int64_t[]){m, k}, true);
            x.b = random_array_of(t, dtype, 3 - cuts_k, (int64_t[]){x.groups, k, n} + cuts_k, true);
        }
        check_product(t, &x);
    }
}

TEST(matmul_of_groups_follows_the_fma_order) { check_groups(t, ISO_ORDER_FMA); }

TEST(matmul_of_groups_follows_the_tensor_core_order) { check_groups(t, ISO_ORDER_TENSOR_CORE); }

/* The first group is so short that its sums of tiny products can be -0. */
static void check_panels_of_groups(const target *t, iso_order order)
{
    const int64_t ends[] = {2, 2, PANEL + 301, PANEL + 310};
    const int64_t side = t->device.kind == ISO_CPU || t->emulated ? 5 : 136;
    for (matmul_values values = ORDINARY; values <= TINY; values++) {
        matmul_case x = {.order = order, .groups = COUNT(ends), .ends = ends, .values = values};
        x.c = matrices(t, ISO_F32, x.groups, side, side, false);
        x.a = matrices(t, ISO_BF16, 0, side, PANEL + 320, true);
        x.b = matrices(t, ISO_BF16, 0, PANEL + 320, side, false);
        check_product(t, &x);
    }
}

TEST(matmul_counts_panels_from_a_groups_start_in_the_fma_order)
{
    check_panels_of_groups(t, ISO_ORDER_FMA);
}

TEST(matmul_counts_panels_from_a_groups_start_in_the_tensor_core_order)
{
    check_panels_of_groups(t, ISO_ORDER_TENSOR_CORE);
}

/* A step of tests/vectors/tensor-core.txt, after one that makes its c. */
typedef struct chain {
    uint16_t a[32], b[32];
    uint32_t c, d;
} chain;

static bool read_step(const char *line, chain *to)
{
    *to = (chain){0};
    const char *at = strchr(line, ' ') + 1;
    for (int i = 0; i < 32; i++, at += i % 16 ? 4 : 5)
        (i < 16 ? to->a : to->b)[16 + i % 16] =
            (uint16_t)strtoul((char[]){at[0], at[1], at[2], at[3], 0}, NULL, 16);
    char *end = NULL;
    to->c = (uint32_t)strtoul(at, &end, 16);
    to->d = (uint32_t)strtoul(end, &end, 16);
    to->d = isnan(float_of(to->d)) ? bits_of(NAN) : to->d;
    return *end == '\n';
}

/* Writes c as three exact products, of eight bits each. float16 cannot reach every c. */
static bool make_c(chain *x, iso_dtype dtype)
{
    double left = float_of(x->c);
    if (!isfinite(left)) {
        x->a[0] = x->b[0] = (uint16_t)nearest_bits(dtype, left);
        x->b[0] &= 0x7fff;
        return true;
    }
    for (int i = 0; i < 3 && left != 0 && isfinite(left); i++) {
        const int exponent = ilogb(left);
        const double digits = trunc(ldexp(left, 7 - exponent));
        x->a[i] = (uint16_t)nearest_bits(dtype, ldexp(digits, exponent / 2 - 7));
        x->b[i] = (uint16_t)nearest_bits(dtype, ldexp(1, exponent - exponent / 2));
        left -= value_of(dtype, x->a[i]) * value_of(dtype, x->b[i]);
    }
    return left == 0;
}

static uint32_t defined_bits(const chain *x, iso_dtype dtype)
{
    double values[2][16];
    for (int i = 0; i < 16; i++) {
        values[0][i] = value_of(dtype, x->a[16 + i]);
        values[1][i] = value_of(dtype, x->b[16 + i]);
    }
    const matmul_terms terms = {dtype, ISO_ORDER_TENSOR_CORE, values[0], values[1], 1};
    return (uint32_t)nearest_bits(ISO_F32, defined_step(&terms, 0, 16, float_of(x->c)));
}

/* Also holds the reference to every step. Gives how many chains there are. */
static int64_t read_chains(iso_dtype dtype, chain *chains, int64_t most)
{
    static char line[256];
    FILE *file = fopen(VECTORS "/tensor-core.txt", "r");
    EXPECT(file);
    int64_t count = 0;
    bool agrees = true;
    while (agrees && count < most && fgets(line, sizeof line, file)) {
        if (*line != (dtype == ISO_F16 ? 'f' : 'b'))
            continue;
        agrees = read_step(line, chains + count) &&
                 defined_bits(chains + count, dtype) == chains[count].d;
        count += make_c(chains + count, dtype);
    }
    fclose(file);
    test_case("%s", agrees ? iso_dtype_name(dtype) : line);
    EXPECT(agrees);
    return count;
}

/* Each step is on the diagonal of a product, among the products of other steps' factors. */
TEST(matmul_in_the_tensor_core_order_gives_the_steps_of_an_h200)
{
    enum { MOST = 1024 };
    const iso_matmul_options options = {.size = sizeof options, .order = ISO_ORDER_TENSOR_CORE};
    const int64_t side = t->emulated ? 8 : 64;
    for (size_t d = 0; d < 2; d++) {
        chain *chains = memset(test_memory(cpu, MOST * sizeof *chains), 0, MOST * sizeof *chains);
        const int64_t count = read_chains(dtypes[d], chains, MOST);
        EXPECT(count >= 600);
        const int64_t batch = (count + side - 1) / side;
        array a = matrices(t, dtypes[d], batch, side, 32, false);
        array b = matrices(t, dtypes[d], batch, side, 32, false);
        array c = matrices(t, ISO_F32, batch, side, side, false);
        uint16_t(*rows)[32] = test_memory(cpu, MOST * sizeof *rows);
        for (int is_b = 0; is_b < 2; is_b++) {
            for (int64_t i = 0; i < batch * side; i++)
                memcpy(rows[i], is_b ? chains[i].b : chains[i].a, sizeof *rows);
            array_write(is_b ? &b : &a, rows);
        }
        const iso_tensor columns = {b.view.data, t->device,         dtypes[d],
                                    3,           {batch, 32, side}, {32 * side, 1, 32}};
        OK(iso_matmul_with(t->stream, &c.view, &a.view, &columns, &options));
        const float *got = array_read(&c);
        for (int64_t i = 0; i < count; i++) {
            test_case("%s, chain %" PRId64, iso_dtype_name(dtypes[d]), i);
            EXPECT_BITS(got + i * side + i % side, &chains[i].d, 1);
        }
    }
}

TEST(matmul_refuses_what_it_cannot_multiply)
{
    const array a = dense_array(t, 2, (int64_t[]){2, 3}, 0);
    const array c = dense_array(t, 2, (int64_t[]){2, 2}, 0);
    const array square = dense_array(t, 2, (int64_t[]){2, 2}, 0);
    const array batch = dense_array(t, 3, (int64_t[]){3, 2, 2}, 0);
    const array doubles = dense_array_of(t, ISO_F64, 2, c.view.shape, 0);
    const array integers = dense_array_of(t, ISO_I32, 2, c.view.shape, 0);
    const iso_tensor wide = {a.view.data, t->device, ISO_F32, 2, {2, INT64_C(1) << 38}, {0, 0}};
    const iso_tensor tall = {a.view.data, t->device, ISO_F32, 2, {INT64_C(1) << 38, 2}, {0, 0}};
    iso_stream *s = t->stream;
    REFUSED(iso_matmul(s, &c.view, &a.view, &a.view), ISO_ERR_ARGUMENT,
            "a (2, 3), b (2, 3) and c (2, 2)");
    REFUSED(iso_matmul(s, &c.view, &batch.view, &square.view), ISO_ERR_ARGUMENT, "a (3, 2, 2), b");
    REFUSED(iso_matmul(s, &c.view, &c.view, &square.view), ISO_ERR_ARGUMENT, "c overlaps a");
    REFUSED(iso_matmul(s, &c.view, &square.view, &doubles.view), ISO_ERR_DTYPE, "b is float64");
    REFUSED(iso_matmul(s, &c.view, &doubles.view, &doubles.view), ISO_ERR_DTYPE, "c is float32");
    REFUSED(iso_matmul(s, &c.view, &integers.view, &integers.view), ISO_ERR_DTYPE, "a is int32");
    REFUSED(iso_matmul(s, &c.view, &wide, &tall), ISO_ERR_ARGUMENT, "k is at most 2^37");
    expect_untouched(&c);
}

#define WITH(...)                                                                                  \
    &(iso_matmul_options) { .size = sizeof(iso_matmul_options), __VA_ARGS__ }

TEST(matmul_refuses_bad_options)
{
    const array c = dense_array(t, 2, (int64_t[]){2, 2}, 0);
    const array stack = dense_array(t, 3, (int64_t[]){3, 6, 2}, 0);
    const array out = dense_array(t, 3, (int64_t[]){3, 2, 2}, 0);
    const iso_tensor a = dense_array(t, 2, (int64_t[]){2, 6}, 0).view;
    const iso_tensor b = dense_array(t, 2, (int64_t[]){6, 2}, 0).view;
    const iso_tensor halves = dense_array_of(t, ISO_F16, 1, (int64_t[]){2}, 0).view;
    const iso_tensor ends = dense_array_of(t, ISO_I32, 1, (int64_t[]){3}, 0).view;
    const iso_tensor row = dense_array(t, 1, (int64_t[]){2}, 0).view;
    iso_tensor within = ends;
    within.data = c.view.data;
    const struct {
        const iso_tensor *c, *b;
        const iso_matmul_options *options;
        iso_status status;
        const char *words;
    } cases[] = {
        {&c.view, &b, &(iso_matmul_options){0}, ISO_ERR_ARGUMENT, "options->size is 0"},
        {&c.view, &b, WITH(.order = (iso_order)2), ISO_ERR_ARGUMENT, "order is 2"},
        {&c.view, &b, WITH(.order = ISO_ORDER_TENSOR_CORE), ISO_ERR_DTYPE, "takes float16 or"},
        {&c.view, &b, WITH(.parts = 3), ISO_ERR_ARGUMENT, "parts is 3"},
        {&c.view, &b, WITH(.parts = 4), ISO_ERR_ARGUMENT, "divides k, which is 6"},
        {&c.view, &b, WITH(.parts = INT32_MIN), ISO_ERR_ARGUMENT, "parts is -2147483648"},
        {&c.view, &b, WITH(.bias = &halves), ISO_ERR_DTYPE, "bias is float16"},
        {&c.view, &b, WITH(.bias = &a), ISO_ERR_ARGUMENT, "bias has shape (2, 6)"},
        {&c.view, &b, WITH(.bias = &out.view), ISO_ERR_ARGUMENT, "bias has shape (3, 2, 2)"},
        {&c.view, &b, WITH(.bias = &c.view), ISO_ERR_ARGUMENT, "c overlaps bias"},
        {&c.view, &b, WITH(.group_ends = &ends), ISO_ERR_ARGUMENT, "c (2, 2) and group_ends (3"},
        {&out.view, &stack.view, WITH(.group_ends = &ends), ISO_ERR_ARGUMENT, "for g groups"},
        {&c.view, &stack.view, WITH(.group_ends = &row), ISO_ERR_DTYPE, "group_ends is float32"},
        {&c.view, &stack.view, WITH(.group_ends = &within), ISO_ERR_ARGUMENT,
         "overlaps group_ends"},
        {&c.view, &stack.view, WITH(.group_ends = &ends, .bias = &row), ISO_ERR_ARGUMENT,
         "no bias"},
        {&out.view, &b, WITH(.group_ends = &ends, .parts = 2), ISO_ERR_ARGUMENT, "must be 1"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        REFUSED(iso_matmul_with(t->stream, cases[i].c, &a, cases[i].b, cases[i].options),
                cases[i].status, cases[i].words);
    expect_untouched(&c);
    expect_untouched(&out);
}
