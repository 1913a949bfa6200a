#include "arrays.h"
#include "floats.h"

static const iso_dtype dtypes[] = {ISO_F32, ISO_F64, ISO_F16, ISO_BF16};

enum { RUN = 256, PANEL = 64 * RUN };

static double rounded(bool wide, double x) { return wide ? x : (float)x; }

/* docs/matmul.md, for `count` products. A double's sum of two floats rounds as a float's would. */
// NOLINTNEXTLINE(misc-no-recursion)
static double defined_sum(bool wide, const double *a, const double *b, int64_t step, int64_t count)
{
    if (count > PANEL) {
        int64_t half = PANEL;
        while (2 * half < count)
            half *= 2;
        return rounded(wide, defined_sum(wide, a, b, step, half) +
                                 defined_sum(wide, a + half, b + half * step, step, count - half));
    }
    double panel = 0;
    for (int64_t first = 0; first < count; first += RUN) {
        double run = 0;
        for (int64_t k = first; k < first + RUN && k < count; k++)
            run = wide ? fma(a[k], b[k * step], run)
                       : fmaf((float)a[k], (float)b[k * step], (float)run);
        panel = first ? rounded(wide, panel + run) : run;
    }
    return panel;
}

typedef enum sort { ORDINARY, TINY, SPECIAL } sort;

/* Gives the values as the view then holds them. Products of TINY ones underflow, often to -0. */
static double *fill(array *x, sort kind)
{
    const iso_dtype dtype = x->view.dtype;
    const size_t size = iso_dtype_size(dtype);
    const double specials[] = {INFINITY, -INFINITY, -NAN, -0.0, ldexp(1, exponent_bias(dtype))};
    const int scale = kind == TINY ? -(exponent_bias(dtype) + fraction_bits(dtype)) / 2 : 0;
    const double unit = ldexp(1, scale - 63);
    char *bytes = test_memory(cpu, (size_t)x->count * size);
    for (int64_t i = 0; i < x->count; i++) {
        const double value = kind == SPECIAL && !random_below(200)
                                 ? specials[random_below(COUNT(specials))]
                                 : (double)(int64_t)test_random() * unit;
        const uint64_t bits = nearest_bits(dtype, value);
        copy_value(bytes + i * size, &bits, size);
    }
    array_write(x, bytes);
    bytes = array_values(x);
    double *values = test_memory(cpu, (size_t)x->count * sizeof *values);
    for (int64_t i = 0; i < x->count; i++) {
        uint64_t bits = 0;
        copy_value(&bits, bytes + i * size, size);
        values[i] = value_of(dtype, bits);
    }
    return values;
}

/* Which of x's matrices goes with c's number `index`. */
static int64_t matrix_of(const iso_tensor *x, const iso_tensor *c, int64_t index)
{
    int64_t matrix = 0;
    for (int64_t back = 3, count = 1; back <= x->ndim; count *= x->shape[x->ndim - back++]) {
        matrix += index % c->shape[c->ndim - back] % x->shape[x->ndim - back] * count;
        index /= c->shape[c->ndim - back];
    }
    return matrix;
}

/* Of a large result, about 10^7 products' worth of elements are checked. */
static void check_product(const target *t, array *c, array *a, array *b, sort kind)
{
    test_case("c %s = a %s b %s, sort %d", describe_view(&c->view), describe_view(&a->view),
              describe_view(&b->view), kind);
    const int64_t m = c->view.shape[c->view.ndim - 2];
    const int64_t n = c->view.shape[c->view.ndim - 1];
    const int64_t k = a->view.shape[a->view.ndim - 1];
    const double *left = fill(a, kind);
    const double *right = fill(b, kind);
    OK(iso_set_num_threads(1 + (int)random_below(5)));
    size_t bytes = 0;
    OK(iso_matmul_workspace_size(t->stream, &c->view, &a->view, &b->view, &bytes));
    OK(iso_stream_set_workspace(t->stream, test_memory(t->device, bytes), bytes));
    OK(iso_matmul(t->stream, &c->view, &a->view, &b->view));
    const char *got = array_values(c);
    const size_t size = iso_dtype_size(c->view.dtype);
    for (int64_t i = 0; i < c->count; i += 1 + random_below(1 + c->count * k / 5000000)) {
        const double *row = left + (matrix_of(&a->view, &c->view, i / n / m) * m + i / n % m) * k;
        const double *column = right + matrix_of(&b->view, &c->view, i / n / m) * k * n + i % n;
        const uint64_t want =
            nearest_bits(c->view.dtype, defined_sum(size == 8, row, column, n, k));
        EXPECT_SAME(got + i * size, &want, 1, size);
    }
    test_free_all();
}

static int64_t random_extent(int64_t most)
{
    return random_below(8) ? 1 + random_below(1 + random_below(most)) : random_below(2);
}

TEST(matmul_of_any_views_follows_the_defined_order)
{
    for (size_t round = 0; round < (t->emulated ? 32 : 160); round++) {
        const iso_dtype dtype = dtypes[round % COUNT(dtypes)];
        const int batched = (int)random_below(3);
        int64_t shapes[3][4];
        for (int d = 0; d < 2; d++) {
            shapes[0][d] = 1 + random_below(3);
            for (int i = 1; i < 3; i++)
                shapes[i][d] = random_below(3) ? shapes[0][d] : 1;
        }
        shapes[0][2] = shapes[1][2] = random_extent(batched ? 60 : 300);
        shapes[0][3] = shapes[2][3] = random_extent(batched ? 60 : 300);
        shapes[1][3] = shapes[2][2] = random_extent(t->emulated ? 400 : 1200);
        const int b_batched = (int)random_below(batched + 1);
        array c = random_array_of(t, dtype != ISO_F64 && random_below(3) == 0 ? ISO_F32 : dtype,
                                  2 + batched, shapes[0] + 2 - batched, false);
        array a = random_array_of(t, dtype, 2 + batched, shapes[1] + 2 - batched, true);
        array b = random_array_of(t, dtype, 2 + b_batched, shapes[2] + 2 - b_batched, true);
        check_product(t, &c, &a, &b, random_below(2) ? ORDINARY : (sort)random_below(3));
    }
}

static array matrix(const target *t, iso_dtype dtype, int64_t rows, int64_t columns,
                    bool by_columns)
{
    array x = dense_array_of(t, dtype, 2, (int64_t[]){rows, columns}, 0);
    if (by_columns) {
        x.view.strides[0] = 1;
        x.view.strides[1] = rows;
    }
    return x;
}

TEST(matmul_of_whole_tiles_and_of_many_panels_follows_the_defined_order)
{
    static const struct {
        int m, n, k;
        sort kind;
        bool large;
    } cases[] = {{128, 384, 264, ORDINARY, false},      {128, 128, 5, TINY, false},
                 {8, 256, 520, SPECIAL, false},         {2, 3, 2 * PANEL + 1, ORDINARY, false},
                 {5, 7, 7 * PANEL - 9, ORDINARY, true}, {1, 1, 12 * PANEL, ORDINARY, true},
                 {1408, 1536, 520, ORDINARY, true},     {1408, 1536, 260, TINY, true},
                 {260, 40, 3 * PANEL, ORDINARY, true}};
    for (size_t i = 0; i < COUNT(cases) * COUNT(dtypes); i++) {
        const size_t row = i / COUNT(dtypes);
        const iso_dtype dtype = dtypes[i % COUNT(dtypes)];
        if (cases[row].large &&
            (t->emulated ||
             (t->device.kind == ISO_CPU && (cases[row].m > 300 || i % COUNT(dtypes) != row % 3))))
            continue;
        array c = matrix(t, dtype, cases[row].m, cases[row].n, !random_below(4));
        array a = matrix(t, dtype, cases[row].m, cases[row].k, random_below(2));
        array b = matrix(t, dtype, cases[row].k, cases[row].n, random_below(2));
        check_product(t, &c, &a, &b, cases[row].kind);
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
