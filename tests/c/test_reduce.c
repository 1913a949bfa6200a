/* The reductions other than sum. */
#include "floats.h"
#include "scan_reference.h"
#include "values.h"

typedef enum reduction { MAX, MIN, ARGMAX, ARGMIN, MEAN, VAR, STD, NORM, REDUCTIONS } reduction;

static iso_status var(iso_stream *s, const iso_tensor *y, const iso_tensor *x, unsigned axes)
{
    return iso_var(s, y, x, axes, 0);
}

static iso_status std(iso_stream *s, const iso_tensor *y, const iso_tensor *x, unsigned axes)
{
    return iso_std(s, y, x, axes, 0.5);
}

static iso_status var_size(iso_stream *s, const iso_tensor *y, const iso_tensor *x, unsigned axes,
                           size_t *bytes)
{
    return iso_var_workspace_size(s, y, x, axes, 0, bytes);
}

static const struct {
    iso_status (*run)(iso_stream *, const iso_tensor *, const iso_tensor *, unsigned);
    iso_status (*query)(iso_stream *, const iso_tensor *, const iso_tensor *, unsigned, size_t *);
} functions[] = {{iso_max, iso_max_workspace_size},
                 {iso_min, iso_min_workspace_size},
                 {iso_argmax, iso_argmax_workspace_size},
                 {iso_argmin, iso_argmin_workspace_size},
                 {iso_mean, iso_mean_workspace_size},
                 {var, var_size},
                 {std, var_size},
                 {iso_norm, iso_norm_workspace_size}};

static void *reduced(const target *t, reduction kind, array y, const array *x, unsigned axes)
{
    size_t bytes = 0;
    OK(functions[kind].query(t->stream, &y.view, &x->view, axes, &bytes));
    OK(iso_stream_set_workspace(t->stream, test_memory(t->device, bytes + 1), bytes));
    OK(functions[kind].run(t->stream, &y.view, &x->view, axes));
    void *values = array_values(&y);
    OK(iso_stream_set_allocator(t->stream, NULL));
    return values;
}

static uint64_t chosen_bits(reduction kind, iso_dtype dtype, const void *row, int64_t n)
{
    const int sign = kind == MIN || kind == ARGMIN ? -1 : 1;
    long double best = 0;
    int64_t index = -1;
    for (int64_t i = 0; i < n && !isnan(best); i++) {
        const long double x = sign * exact_value(dtype, bits_at(row, dtype, i));
        if (index < 0 || !(x <= best) || (kind <= MIN && x == best && !signbit(x))) {
            best = x;
            index = i;
        }
    }
    return kind <= MIN ? bits_for(dtype, sign * best) : (uint64_t)index;
}

/* An integer is first rounded to float64. */
static long double real_at(const void *row, iso_dtype dtype, int64_t i)
{
    return (double)exact_value(dtype, bits_at(row, dtype, i));
}

/* `size` is what the rounding errors are in proportion to. */
static long double exact_moment(reduction kind, iso_dtype dtype, const void *row, int64_t n,
                                long double *size)
{
    const bool centers = n && (kind == VAR || kind == STD);
    const long double first = centers ? real_at(row, dtype, 0) : 0;
    long double mean = n ? 0 : NAN;
    long double squares = n || kind == NORM ? 0 : NAN;
    *size = 0;
    for (int64_t i = 0; i < n; i++) {
        const long double x = real_at(row, dtype, i);
        mean += x - first;
        *size += fabsl(x) / n;
    }
    mean /= n;
    if (kind == MEAN)
        return mean;
    for (int64_t i = 0; i < n; i++) {
        const long double x = real_at(row, dtype, i) - first;
        squares += centers ? (x - mean) * (x - mean) : x * x;
    }
    return *size = kind == VAR ? squares / n : sqrtl(kind == STD ? squares / (n - 0.5L) : squares);
}

static void expect_moment(reduction kind, iso_dtype y_dtype, uint64_t bits, iso_dtype dtype,
                          const void *row, int64_t n)
{
    long double size = 0;
    const long double want = exact_moment(kind, dtype, row, n, &size);
    const long double got = exact_value(y_dtype, bits);
    const int digits = fraction_bits(y_dtype);
    const long double bound = ldexpl(fabsl(want), -digits - 1) +
                              ldexpl(1, 1 - exponent_bias(y_dtype) - digits) +
                              ldexpl(size, y_dtype == ISO_F64 ? -50 : -21);
    if (bits != bits_for(y_dtype, want) && !(isfinite(want) && fabsl(got - want) <= bound))
        test_fail(__FILE__, __LINE__, "got %Lg, which is %Lg from %Lg", got, got - want, want);
}

/* Holds a reduction to its definition, and to the CPU's bits for dense rows. */
static void expect_reduction(const target *t, reduction kind, array x, unsigned axes,
                             const void *values)
{
    const iso_dtype dtype = x.view.dtype;
    const iso_dtype other = kind < MEAN       ? (random_below(4) ? ISO_I64 : ISO_I32)
                            : random_below(2) ? ISO_F64
                                              : ISO_F32;
    const bool same = kind <= MIN || (kind >= MEAN && is_float_dtype(dtype) && random_below(4));
    const iso_dtype y_dtype = same ? dtype : other;
    int64_t shape[ISO_MAX_DIMS];
    int64_t n = 1;
    for (int d = 0; d < x.view.ndim; d++) {
        shape[d] = axes >> d & 1 ? 1 : x.view.shape[d];
        n *= axes >> d & 1 ? x.view.shape[d] : 1;
    }
    if (!n && kind < MEAN)
        return;
    test_case("reduction %d of %s %s to %s, axes %#x", kind, iso_dtype_name(dtype),
              describe_view(&x.view), iso_dtype_name(y_dtype), axes);
    array_write(&x, values);
    values = array_values(&x);
    const array y = random_array_of(t, y_dtype, x.view.ndim, shape, false);
    const void *got = reduced(t, kind, y, &x, axes);

    const size_t size = iso_dtype_size(dtype);
    char *rows = test_memory(cpu, (size_t)x.count * size + 1);
    for (int64_t i = 0; i < x.count; i++)
        set_bits_at(rows, dtype, row_place(&x.view, axes, i), bits_at(values, dtype, i));
    for (int64_t i = 0; i < y.count; i++) {
        const char *row = rows + (size_t)(i * n) * size;
        if (kind >= MEAN)
            expect_moment(kind, y_dtype, bits_at(got, y_dtype, i), dtype, row, n);
        else
            EXPECT_SAME((const char *)got + (size_t)i * iso_dtype_size(y_dtype),
                        &(uint64_t){chosen_bits(kind, dtype, row, n)}, 1, iso_dtype_size(y_dtype));
    }
    const target host = {cpu, test_stream(cpu), false};
    array dense = dense_array_of(&host, dtype, 2, (int64_t[]){y.count, n}, 0);
    array_write(&dense, rows);
    EXPECT_SAME(got,
                reduced(&host, kind, dense_array_of(&host, y_dtype, 1, &y.count, 0), &dense, 2),
                y.count, iso_dtype_size(y_dtype));
}

/* Each value comes up several times, so there are ties. */
static void *repeating(iso_dtype dtype, int64_t count)
{
    const int64_t kinds = 1 + random_below(random_below(2) ? 6 : 40);
    const void *choices = hard_values(dtype, kinds);
    void *values = test_memory(cpu, (size_t)count * 8 + 1);
    for (int64_t i = 0; i < count; i++)
        set_bits_at(values, dtype, i, bits_at(choices, dtype, random_below(kinds)));
    return values;
}

TEST(reductions_take_any_axes_of_any_view)
{
    static const iso_dtype dtypes[] = {REAL_DTYPES};
    for (size_t round = 0; round < REDUCTIONS * COUNT(dtypes) * (t->emulated ? 2 : 10); round++) {
        const reduction kind = round % REDUCTIONS;
        const iso_dtype dtype = dtypes[round % COUNT(dtypes)];
        int64_t shape[ISO_MAX_DIMS];
        const int ndim = random_shape(shape, t->emulated ? 1 << 10 : 1 << 13);
        const array x = random_array_of(t, dtype, ndim, shape, true);
        expect_reduction(t, kind, x, (unsigned)random_below(1 << ndim),
                         kind < MEAN ? repeating(dtype, x.count)
                                     : scan_inputs(dtype, x.count, false));
        test_free_all();
    }
}

TEST(reductions_take_rows_and_columns_of_any_length)
{
    static const iso_dtype dtypes[] = {ISO_F32, ISO_BF16, ISO_F64, ISO_F16, ISO_I16};
    static const int64_t shapes[][3] = {{300, 3, 2},  {100, 64, 2},  {40, 77, 2},    {11, 768, 2},
                                        {3, 8192, 2}, {2, 20001, 2}, {1, 150001, 3}, {1500, 70, 1},
                                        {9000, 3, 1}, {33, 300, 1}};
    for (size_t i = 0; i < COUNT(shapes); i++) {
        for (size_t c = 0; c < REDUCTIONS * (t->emulated ? 1 : COUNT(dtypes)); c++) {
            const iso_dtype dtype = dtypes[(c + i) % COUNT(dtypes)];
            const array x = dense_array_of(t, dtype, 2, shapes[i], random_below(4) == 0);
            expect_reduction(t, c % REDUCTIONS, x, (unsigned)shapes[i][2],
                             scan_inputs(dtype, x.count, c % REDUCTIONS < MEAN && random_below(2)));
            test_free_all();
        }
    }
}

TEST(reductions_take_rows_that_end_anywhere)
{
    static const iso_dtype dtypes[] = {ISO_BF16, ISO_F32, ISO_F16, ISO_F32, ISO_BF16};
    const bool on_card = !t->emulated && t->device.kind != ISO_CPU;
    for (int round = 0; round < (on_card ? 120 : 32); round++) {
        int64_t shape[2];
        random_rows(shape, on_card ? 19 : 14, on_card && round % 11 == 0 ? 1 << 22 : 1 << 13);
        const reduction kind = round % REDUCTIONS;
        const iso_dtype dtype = dtypes[(size_t)round % COUNT(dtypes)];
        const array x = dense_array_of(t, dtype, 2, shape, random_below(2) * random_below(8));
        expect_reduction(t, kind, x, 2,
                         scan_inputs(dtype, x.count, kind < MEAN && random_below(2)));
        test_free_all();
    }
}

TEST(reduction_to_an_index_takes_the_first_of_ties_that_lie_far_apart)
{
    static const iso_dtype dtypes[] = {ISO_F32, ISO_BF16, ISO_F64, ISO_F16};
    static const int64_t shapes[][3] = {{9, 1000, 2}, {1, 140000, 2}, {4200, 32, 1}};
    const int threads = iso_get_num_threads();
    for (int round = 0; round < (t->emulated ? 2 : 24); round++) {
        const iso_dtype dtype = dtypes[round % 4];
        const int64_t *shape = shapes[round % 3];
        const array x = dense_array_of(t, dtype, 2, shape, 0);
        const uint64_t sign = UINT64_C(1) << (8 * iso_dtype_size(dtype) - 1);
        void *values = test_memory(cpu, (size_t)x.count * 8);
        for (int64_t i = 0; i < x.count; i++)
            set_bits_at(values, dtype, i, sign | sign >> 1);    /* -2 */
        for (int64_t i = 0; i < 5 * shape[2 - shape[2]]; i++) { /* zeros, or else NaNs */
            const uint64_t size = round < 12 ? 0 : sign - 1 - (uint64_t)random_below(8);
            set_bits_at(values, dtype, random_below(x.count),
                        size | sign * (uint64_t)random_below(2));
        }
        OK(iso_set_num_threads(round % 5 ? 3 : 1));
        expect_reduction(t, ARGMAX, x, (unsigned)shape[2], values);
        OK(iso_set_num_threads(threads));
        test_free_all();
    }
}

/* A thread, a block, or several blocks take each column. */
TEST(reductions_take_columns_in_several_lines)
{
    static const iso_dtype dtypes[] = {ISO_F32, ISO_BF16, ISO_F16};
    const int64_t shapes[][3] = {
        {5, 3, 68}, {9, 7, 5}, {2, 77, 12}, {2, 531, 7}, {count_to_fill(t, 300L * 37), 300, 37}};
    for (size_t c = 0; c < COUNT(shapes) * REDUCTIONS; c++) {
        const reduction kind = c % REDUCTIONS;
        const iso_dtype dtype = dtypes[c % COUNT(dtypes)];
        const array x = dense_array_of(t, dtype, 3, shapes[c / REDUCTIONS], 0);
        expect_reduction(t, kind, x, 2,
                         kind < MEAN ? repeating(dtype, x.count)
                                     : scan_inputs(dtype, x.count, false));
        test_free_all();
    }
}

/* A GPU skips the second pass over a row whose squares are in range. */
TEST(reductions_to_a_norm_scale_only_the_long_rows_and_columns_that_need_it)
{
    const bool on_card = !t->emulated && t->device.kind != ISO_CPU;
    const int64_t n = on_card ? 2300000 : 60000;
    const int64_t shapes[][3] = {{3, n, 2}, {1, 3 * n, 2}, {count_to_fill(t, 36), 36, 1}};
    for (size_t i = 0; i < COUNT(shapes); i++) {
        const array x = dense_array(t, 2, shapes[i], 0);
        float *values = host_floats(x.count);
        for (int64_t j = 0; j < x.count; j++)
            values[j] = (float)(j % 1001);
        values[x.count - 7] = 1e30F;
        expect_reduction(t, NORM, x, (unsigned)shapes[i][2], values);
        test_free_all();
    }
}

TEST(reductions_of_special_values_and_extreme_sizes)
{
    static const float rows[][5] = {{2, 9, NAN, 9, NAN},
                                    {2, -NAN, 9, NAN, -9},
                                    {-INFINITY, -INFINITY, -INFINITY, -INFINITY, -INFINITY},
                                    {1, INFINITY, 2, INFINITY, 3},
                                    {-1, -0.0F, 0, -0.0F, -1},
                                    {1, 0, -0.0F, 0, 1},
                                    {-0x1p-149F, -0.0F, 0x1p-149F, 0, 0x1p-149F},
                                    {3e-42F, -4e-42F, 1e-44F, 0, 0},
                                    {3e-30F, -4e-30F, 1e-31F, 0, 7e-30F},
                                    {2e38F, -2e38F, 1e37F, 1, 0},
                                    {2e19F, 0, 0, 0, -1e19F},
                                    {0x1p24F, 0x1p24F, 0x1p24F + 2, 0x1p24F, 0x1p24F},
                                    {4321.1F, 4321.1F, 4321.1F, 4321.1F, 4321.1F}};
    static const iso_dtype dtypes[] = {ISO_F32, ISO_F64, ISO_BF16};
    for (size_t c = 0; c < REDUCTIONS * COUNT(dtypes); c++) {
        const iso_dtype dtype = dtypes[c / REDUCTIONS];
        const array x = dense_array_of(t, dtype, 2, (int64_t[]){COUNT(rows), 5}, 0);
        uint64_t values[COUNT(rows) * 5];
        for (int64_t i = 0; i < x.count; i++) {
            const float value = rows[i / 5][i % 5];
            set_bits_at(values, dtype, i,
                        dtype == ISO_F32 ? bits_of(value) : bits_for(dtype, value));
        }
        expect_reduction(t, c % REDUCTIONS, x, 2, values);
        expect_reduction(t, c % REDUCTIONS, dense_array_of(t, dtype, 2, (int64_t[]){2, 0}, 0), 2,
                         values);
        test_free_all();
    }
}

TEST(reductions_of_70000_nearly_equal_values)
{
    float *values = host_floats(70000);
    for (int i = 0; i < 70000; i++)
        values[i] = 4321.1F;
    for (int c = 0; c < 2 * REDUCTIONS; c++) {
        values[54321] = c < REDUCTIONS ? values[0] : nextafterf(values[0], 0);
        expect_reduction(t, c % REDUCTIONS, dense_array(t, 1, (int64_t[]){70000}, 0), 1, values);
    }
}

TEST(reduction_to_a_mean_down_columns_does_not_stick_at_2_to_the_24)
{
    if (t->emulated)
        test_skip("too large for the stand-in");
    const array one = vector_of(t, 2, (float[]){1, 1});
    const iso_tensor ones = {one.view.data, t->device, ISO_F32, 2, {1 << 25, 2}, {0, 1}};
    array y = dense_array(t, 1, (int64_t[]){2}, 0);
    OK(iso_mean(t->stream, &y.view, &ones, 1));
    EXPECT_BITS(array_read(&y), ((float[]){1, 1}), 2);
}

TEST(reduction_to_an_index_passes_2_to_the_32)
{
    if (t->device.kind == ISO_CPU || t->emulated)
        test_skip("quick only on a real GPU");
    const array values = vector_of(t, 3, (float[]){1, 2, 3});
    const iso_tensor x = {
        values.view.data, t->device, ISO_F32, 2, {3, (INT64_C(1) << 31) + 5}, {1, 0}};
    array y = dense_array_of(t, ISO_I64, 0, NULL, 0);
    OK(iso_argmax(t->stream, &y.view, &x, 3));
    EXPECT(*(int64_t *)array_values(&y) == (INT64_C(1) << 32) + 10);
}

TEST(reductions_refuse_bad_arguments_and_write_nothing)
{
    const array x = dense_array(t, 2, (int64_t[]){2, 3}, 0);
    const array y = dense_array(t, 1, (int64_t[]){2}, 0);
    const array indices = dense_array_of(t, ISO_I32, 1, (int64_t[]){2}, 0);
    const array pairs = dense_array_of(t, ISO_C64, 2, (int64_t[]){2, 3}, 0);
    const iso_tensor empty = iso_tensor_dense(NULL, t->device, ISO_F32, 2, (int64_t[]){2, 0});
    const iso_tensor vast = {x.view.data, t->device, ISO_F32, 2, {2, INT64_C(1) << 32}, {1, 0}};
    REFUSED(iso_max(t->stream, &y.view, &empty, 2), ISO_ERR_ARGUMENT, "no elements");
    REFUSED(iso_argmin(t->stream, &indices.view, &empty, 2), ISO_ERR_ARGUMENT, "no elements");
    REFUSED(iso_min(t->stream, &indices.view, &x.view, 2), ISO_ERR_DTYPE, "the same");
    REFUSED(iso_argmax(t->stream, &y.view, &x.view, 2), ISO_ERR_DTYPE, "must be int64");
    REFUSED(iso_argmax(t->stream, &indices.view, &vast, 2), ISO_ERR_DTYPE, "holds every index");
    REFUSED(iso_mean(t->stream, &indices.view, &x.view, 2), ISO_ERR_DTYPE, "a real float type");
    REFUSED(iso_norm(t->stream, &y.view, &pairs.view, 2), ISO_ERR_DTYPE, "it must be real");
    REFUSED(iso_var(t->stream, &y.view, &x.view, 2, NAN), ISO_ERR_ARGUMENT, "ddof is nan");
    expect_untouched(&y);
    expect_untouched(&indices);
}
