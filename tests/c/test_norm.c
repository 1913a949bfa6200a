/* layer_norm, rms_norm and their gradients. */
#include "floats.h"
#include "values.h"

enum { X, DY, WEIGHT, BIAS, Y, DX, DWEIGHT, DBIAS, TENSORS };

typedef struct problem {
    bool centers;
    int ndim;
    const int64_t *shape;
    double eps;
    iso_dtype dtypes[TENSORS]; /* 0 for one that is absent */
    void *values[TENSORS];     /* row-major */
} problem;

typedef enum layout { DENSE, UNALIGNED, TRANSPOSED, TANGLED, LAYOUTS } layout;

static bool is_one_row(int k) { return k % Y >= WEIGHT; }
static int64_t length_of(const problem *p) { return p->shape[p->ndim - 1]; }

static int64_t count_of(const problem *p, int k)
{
    int64_t count = 1;
    for (int d = is_one_row(k) ? p->ndim - 1 : 0; d < p->ndim; d++)
        count *= p->shape[d];
    return count;
}

static array array_for(const target *t, const problem *p, int k, layout how)
{
    const int ndim = is_one_row(k) ? 1 : p->ndim;
    const int64_t *shape = p->shape + p->ndim - ndim;
    if (how == TANGLED)
        return random_array_of(t, p->dtypes[k], ndim, shape, k < Y);
    array a = dense_array_of(t, p->dtypes[k], ndim, shape, how == UNALIGNED);
    for (int d = 0; how == TRANSPOSED && d < ndim; d++)
        a.view.strides[d] = d ? a.view.strides[d - 1] * shape[d - 1] : 1;
    return a;
}

static void give_workspace(const target *t, size_t bytes)
{
    OK(iso_stream_set_workspace(t->stream, test_memory(t->device, bytes + 1), bytes));
}

/* Reads all values back, since an input may be broadcast. A call has only the scratch it asks for.
 */
static void solve(const target *t, problem *p, layout how)
{
    array arrays[TENSORS];
    const iso_tensor *v[TENSORS] = {0};
    for (int k = 0; k < TENSORS; k++) {
        if (!p->dtypes[k])
            continue;
        arrays[k] = array_for(t, p, k, how);
        v[k] = &arrays[k].view;
        if (k < Y)
            array_write(&arrays[k], p->values[k]);
    }
    test_case("%s of %s %s, layout %d", p->centers ? "layer_norm" : "rms_norm",
              iso_dtype_name(p->dtypes[X]), describe_view(v[X]), how);
    iso_stream *s = t->stream;
    size_t bytes = 0;
    OK(p->centers ? iso_layer_norm_workspace_size(s, v[Y], v[X], v[WEIGHT], v[BIAS], p->eps, &bytes)
                  : iso_rms_norm_workspace_size(s, v[Y], v[X], v[WEIGHT], p->eps, &bytes));
    give_workspace(t, bytes);
    OK(p->centers ? iso_layer_norm(s, v[Y], v[X], v[WEIGHT], v[BIAS], p->eps)
                  : iso_rms_norm(s, v[Y], v[X], v[WEIGHT], p->eps));
    OK(p->centers ? iso_layer_norm_backward_workspace_size(s, v[DX], v[DWEIGHT], v[DBIAS], v[DY],
                                                           v[X], v[WEIGHT], p->eps, &bytes)
                  : iso_rms_norm_backward_workspace_size(s, v[DX], v[DWEIGHT], v[DY], v[X],
                                                         v[WEIGHT], p->eps, &bytes));
    give_workspace(t, bytes);
    OK(p->centers
           ? iso_layer_norm_backward(s, v[DX], v[DWEIGHT], v[DBIAS], v[DY], v[X], v[WEIGHT], p->eps)
           : iso_rms_norm_backward(s, v[DX], v[DWEIGHT], v[DY], v[X], v[WEIGHT], p->eps));
    for (int k = 0; k < TENSORS; k++)
        if (v[k])
            p->values[k] = array_values(&arrays[k]);
    OK(iso_stream_set_allocator(s, NULL));
}

static void *spread(iso_dtype dtype, int64_t count, double center, double width)
{
    void *values = test_memory(cpu, (size_t)count * 8 + 1);
    for (int64_t i = 0; i < count; i++) {
        const double unit = (double)(test_random() >> 3) * 0x1p-52 - 1;
        set_bits_at(values, dtype, i, nearest_bits(dtype, center + width * unit));
    }
    return values;
}

/* With `mixed`, some tensors are absent or have other dtypes. */
static problem random_problem(bool centers, iso_dtype dtype, int ndim, const int64_t *shape,
                              bool mixed)
{
    static const iso_dtype others[] = {ISO_F16, ISO_BF16, ISO_F32, 0};
    problem p = {centers, ndim, shape, 1e-5, {0}, {0}};
    for (int k = 0; k < TENSORS; k++) {
        p.dtypes[k] = dtype;
        if (mixed && k != X && (is_one_row(k) || dtype != ISO_F64) && random_below(2))
            p.dtypes[k] = others[random_below(3 + is_one_row(k))];
        if (!centers && k % Y == BIAS)
            p.dtypes[k] = 0;
        if (k < Y && p.dtypes[k])
            p.values[k] = spread(p.dtypes[k], count_of(&p, k), 0.25, 2);
    }
    return p;
}

static void expect_bits_of_dense_cpu(const target *t, problem p, layout how)
{
    solve(t, &p, how);
    problem want = p;
    solve(&(target){cpu, test_stream(cpu), false}, &want, DENSE);
    for (int k = Y; k < TENSORS; k++)
        if (p.dtypes[k])
            EXPECT_SAME(p.values[k], want.values[k], count_of(&p, k), iso_dtype_size(p.dtypes[k]));
    test_free_all();
}

static const iso_dtype floats[] = {ISO_F32, ISO_BF16, ISO_F64, ISO_F16};

TEST(norms_take_any_view)
{
    for (int round = 0; round < (t->emulated ? 64 : 400); round++) {
        int64_t shape[ISO_MAX_DIMS] = {1};
        const int ndim = random_shape(shape, t->emulated ? 1 << 10 : 1 << 14);
        problem p = random_problem(round & 4, floats[round % 4], ndim ? ndim : 1, shape, true);
        if (round % 7 == 0 && count_of(&p, X))
            p.values[X] = hard_values(p.dtypes[X], count_of(&p, X));
        expect_bits_of_dense_cpu(t, p, TANGLED);
    }
}

TEST(norms_take_rows_and_columns_of_any_length)
{
    static const int64_t shapes[][2] = {{300, 1},   {70, 3},    {300, 16},  {70, 64},  {40, 77},
                                        {11, 768},  {5, 1025},  {3, 4096},  {2, 8196}, {2, 12001},
                                        {1, 50257}, {1100, 40}, {17000, 3}, {0, 5},    {5, 0}};
    for (size_t i = 0; i < COUNT(shapes); i++)
        for (size_t c = 0; c < 8UL * LAYOUTS; c++)
            if (!t->emulated || c % 8 == (i + c / 8 * 3) % 8)
                expect_bits_of_dense_cpu(
                    t, random_problem(c & 1, floats[c / 2 % 4], 2, shapes[i], c % 3 == 2), c / 8);
}

TEST(norms_take_rows_that_end_anywhere)
{
    static const iso_dtype dtypes[] = {ISO_BF16, ISO_F32, ISO_F16};
    const bool on_card = !t->emulated && t->device.kind != ISO_CPU;
    for (int round = 0; round < (on_card ? 120 : 24); round++) {
        int64_t shape[2];
        random_rows(shape, on_card ? 19 : 14, on_card && round % 5 == 0 ? 1 << 22 : 1 << 13);
        expect_bits_of_dense_cpu(
            t, random_problem(round & 1, dtypes[round % 3], 2, shape, round % 7 == 6),
            round % 11 == 10 ? UNALIGNED : DENSE);
    }
}

TEST(norms_take_rows_that_a_gpu_holds_in_registers)
{
    static const iso_dtype dtypes[] = {ISO_BF16, ISO_F16, ISO_F32};
    static const int64_t lengths[] = {56, 104, 504, 2040, 14344};
    for (size_t i = 0; i < COUNT(lengths); i++) {
        const int64_t n = lengths[i];
        const int64_t shape[] = {n <= 256 ? count_to_fill(t, n) : n < 1000 ? 9 : 2, n};
        for (int c = 0; c < (n <= 256 ? 2 : 6); c++)
            expect_bits_of_dense_cpu(t, random_problem(c & 1, dtypes[c % 3], 2, shape, false),
                                     DENSE);
    }
}

TEST(norms_share_a_long_row_or_column_among_threads)
{
    if (t->emulated)
        test_skip("too large for the stand-in");
    /* One thread takes the later shapes in bands of rows, which are too few for ten threads. */
    static const int64_t shapes[][2] = {{2, 300001}, {9001, 80}, {133, 1100}};
    const int threads = iso_get_num_threads();
    for (int c = 0; c < 12; c++) {
        problem p = random_problem(c & 1, floats[c / 2 % 2], 2, shapes[c / 4], false);
        problem want = p;
        OK(iso_set_num_threads(1));
        solve(&(target){cpu, test_stream(cpu), false}, &want, DENSE);
        OK(iso_set_num_threads(c == 4 || c == 7 ? 3 : 10));
        solve(t, &p, DENSE);
        OK(iso_set_num_threads(threads));
        for (int k = Y; k < DBIAS + p.centers; k++)
            EXPECT_SAME(p.values[k], want.values[k], count_of(&p, k), iso_dtype_size(p.dtypes[k]));
        test_free_all();
    }
}

static long double value_at(const problem *p, int k, int64_t i)
{
    if (!p->dtypes[k])
        return k == WEIGHT;
    return exact_value(p->dtypes[k], bits_at(p->values[k], p->dtypes[k], i));
}

/* Allows the output's own rounding, and a few of the work's in terms of the given size. */
static void expect_near(const problem *p, int k, int64_t i, long double want, long double size)
{
    if (!p->dtypes[k])
        return;
    const int digits = fraction_bits(p->dtypes[k]);
    const long double bound = ldexpl(fabsl(want), -digits - 1) +
                              ldexpl(1, 1 - exponent_bias(p->dtypes[k]) - digits) +
                              ldexpl(size, p->dtypes[X] == ISO_F64 ? -50 : -21);
    const long double got = value_at(p, k, i);
    if (!(fabsl(got - want) <= bound))
        test_fail(__FILE__, __LINE__, "tensor %d has %Lg at %" PRId64 ", %Lg from %Lg", k, got, i,
                  got - want, want);
}

/* `columns` gathers dweight and dbias, and the sizes of their terms. */
static void expect_accurate_row(const problem *p, int64_t first, long double (*columns)[4])
{
    const int64_t n = length_of(p);
    long double *x = test_memory(cpu, (size_t)n * sizeof *x);
    long double mean = 0;
    long double variance = 0;
    for (int64_t i = 0; i < n; i++) {
        x[i] = value_at(p, X, first + i) - (p->centers ? value_at(p, X, first) : 0);
        mean += p->centers ? x[i] : 0;
    }
    for (int64_t i = 0; i < n; i++) {
        x[i] -= mean / n;
        variance += x[i] * x[i];
    }
    const long double slope = 1 / sqrtl(variance / n + p->eps);
    long double along_ones = 0;
    long double along_x = 0;
    for (int64_t i = 0; i < n; i++) {
        const long double g = value_at(p, DY, first + i) * value_at(p, WEIGHT, i);
        x[i] *= slope;
        along_ones += p->centers ? g / n : 0;
        along_x += g * x[i] / n;
    }
    for (int64_t i = 0; i < n; i++) {
        const long double dy = value_at(p, DY, first + i);
        const long double w = value_at(p, WEIGHT, i);
        const long double size = fabsl(x[i]) + p->centers * sqrtl(variance / n) * slope;
        expect_near(p, Y, first + i, x[i] * w + value_at(p, BIAS, i), size * fabsl(w));
        expect_near(p, DX, first + i, (dy * w - along_ones - x[i] * along_x) * slope,
                    (fabsl(dy * w) + 2 * (1 + size)) * slope);
        const long double terms[] = {dy * x[i], fabsl(dy) * size, dy, fabsl(dy)};
        for (int j = 0; j < 4; j++)
            columns[i][j] += terms[j];
    }
}

static void expect_accurate(const target *t, problem p)
{
    solve(t, &p, DENSE);
    const int64_t n = length_of(&p);
    long double(*columns)[4] =
        memset(test_memory(cpu, (size_t)n * sizeof *columns), 0, (size_t)n * sizeof *columns);
    for (int64_t first = 0; first < count_of(&p, X); first += n)
        expect_accurate_row(&p, first, columns);
    for (int64_t i = 0; i < n; i++) {
        expect_near(&p, DWEIGHT, i, columns[i][0], columns[i][1]);
        expect_near(&p, DBIAS, i, columns[i][2], columns[i][3]);
    }
    test_free_all();
}

TEST(norms_are_accurate)
{
    static const int64_t shapes[][2] = {{9, 1}, {40, 2}, {33, 64}, {3, 1000}, {1, 9001}, {0, 3}};
    for (size_t i = 0; i < COUNT(shapes); i++)
        for (int c = 0; c < 8; c++)
            expect_accurate(t, random_problem(c & 1, floats[c / 2], 2, shapes[i], i % 2));
}

TEST(norms_survive_a_large_mean_and_squares_that_overflow_or_vanish)
{
    static const struct {
        iso_dtype dtype;
        double center, width, eps;
    } cases[] = {
        {ISO_F32, 0x1p20, 1, 1e-5},    {ISO_F32, 1e7, 0.6, 0},       {ISO_F32, 0, 3e38, 1e-5},
        {ISO_F32, 0, 1e14, 1e-5},      {ISO_F32, 0, 4e-13, 0},       {ISO_F64, 0, 3e134, 0},
        {ISO_F64, 0, 4e-122, 0},       {ISO_F32, -3e38, 1e33, 1e-5}, {ISO_F32, 3e38, 0, 1e-5},
        {ISO_F32, 0, 1e-30, 0},        {ISO_F32, 1e-30, 1e-36, 0},   {ISO_F32, 0, 1e-30, 1e-5},
        {ISO_F32, 0, 1e-22, 0x1p-140}, {ISO_F32, 0, 0, 1e-5},        {ISO_F32, 0, 1e19, 1e38},
        {ISO_BF16, 0, 1e38, 1e-5},     {ISO_F16, 6e4, 4e3, 1e-5},    {ISO_F64, 1e15, 1, 1e-5},
        {ISO_F64, 0, 1e308, 1e-5},     {ISO_F64, 1e308, 0, 1e-5},    {ISO_F64, 0, 1e-300, 0}};
    for (size_t i = 0; i < 2 * COUNT(cases); i++) {
        problem p = random_problem(i % 2, cases[i / 2].dtype, 2, (int64_t[]){3, 300}, false);
        p.values[X] = spread(p.dtypes[X], 900, cases[i / 2].center, cases[i / 2].width);
        p.eps = cases[i / 2].eps;
        expect_accurate(t, p);
    }
}

TEST(layer_norm_of_a_large_mean_and_of_a_constant_row)
{
    array x = vector_of(t, 4, (float[]){0x1p20F, 0x1p20F + 2, 0x1p20F + 4, 0x1p20F + 6});
    OK(iso_layer_norm(t->stream, &x.view, &x.view, NULL, NULL, 1e-5));
    const float *got = array_read(&x);
    const uint32_t want[] = {0xbfabbad7, 0xbee4f91f, 0x3ee4f91f, 0x3fabbad7};
    for (int i = 0; i < 4; i++)
        EXPECT(bits_of(got[i]) - want[i] + 1 <= 2);

    x = vector_of(t, 300, spread(ISO_F32, 300, 4321, 0));
    OK(iso_layer_norm(t->stream, &x.view, &x.view, NULL, NULL, 1e-5));
    EXPECT_BITS(array_read(&x), (float[300]){0}, 300);
}

TEST(norms_keep_a_nan_or_an_infinity_to_its_own_row)
{
    const float rows[] = {1, -NAN, 3, INFINITY, -2, 2};
    array x = dense_array(t, 2, (int64_t[]){3, 2}, 0);
    array y = dense_array(t, 2, (int64_t[]){3, 2}, 0);
    array_write(&x, rows);
    OK(iso_layer_norm(t->stream, &y.view, &x.view, NULL, NULL, 0));
    EXPECT_BITS(array_read(&y), ((float[]){NAN, NAN, NAN, NAN, -1, 1}), 6);
    OK(iso_rms_norm(t->stream, &y.view, &x.view, NULL, 0));
    EXPECT_BITS(array_read(&y), ((float[]){NAN, NAN, 0, NAN, -1, 1}), 6);
}

TEST(norms_refuse_bad_arguments_and_write_nothing)
{
    const array x = dense_array(t, 2, (int64_t[]){2, 3}, 0);
    const array y = dense_array(t, 2, (int64_t[]){2, 3}, 0);
    const array row = dense_array(t, 1, (int64_t[]){3}, 0);
    const array wide = dense_array_of(t, ISO_F64, 1, (int64_t[]){3}, 0);
    const array integers = dense_array_of(t, ISO_I32, 1, (int64_t[]){3}, 0);
    const array scalar = dense_array(t, 0, NULL, 0);
    const iso_tensor inside = iso_tensor_dense(y.view.data, t->device, ISO_F32, 1, (int64_t[]){3});
    iso_stream *s = t->stream;
    REFUSED(iso_rms_norm(s, NULL, &x.view, NULL, 0), ISO_ERR_ARGUMENT, "y is null");
    REFUSED(iso_rms_norm(s, &row.view, &x.view, NULL, 0), ISO_ERR_ARGUMENT, "needs shape (2, 3)");
    REFUSED(iso_rms_norm(s, &y.view, &x.view, &x.view, 0), ISO_ERR_ARGUMENT, "needs shape (3)");
    REFUSED(iso_rms_norm(s, &y.view, &x.view, &wide.view, 0), ISO_ERR_DTYPE, "weight is float64");
    REFUSED(iso_rms_norm(s, &row.view, &wide.view, NULL, 0), ISO_ERR_DTYPE, "y is float32");
    REFUSED(iso_rms_norm(s, &row.view, &integers.view, NULL, 0), ISO_ERR_DTYPE, "x is int32");
    REFUSED(iso_rms_norm(s, &scalar.view, &scalar.view, NULL, 0), ISO_ERR_ARGUMENT, "no axes");
    REFUSED(iso_rms_norm(s, &y.view, &x.view, NULL, -1), ISO_ERR_ARGUMENT, "eps is -1");
    REFUSED(iso_rms_norm(s, &y.view, &x.view, NULL, NAN), ISO_ERR_ARGUMENT, "eps is nan");
    REFUSED(iso_rms_norm(s, &y.view, &x.view, NULL, 1e39), ISO_ERR_ARGUMENT, "finite in float32");
    REFUSED(iso_layer_norm(s, &y.view, &x.view, NULL, &inside, 0), ISO_ERR_ARGUMENT,
            "overlaps bias");
    REFUSED(iso_rms_norm_backward(s, &y.view, NULL, NULL, &x.view, NULL, 0), ISO_ERR_ARGUMENT,
            "dy is null");
    REFUSED(iso_layer_norm_backward(s, &y.view, &row.view, &row.view, &x.view, &x.view, NULL, 0),
            ISO_ERR_ARGUMENT, "dweight overlaps dbias");
    expect_untouched(&y);
    expect_untouched(&row);
}
