/* The Rows engine's ways of walking rows, through iso_sum. */
#include "scan_reference.h"
#include "values.h"

/* The sum of n values: that of the longest aligned block, plus the rest's. */
// NOLINTNEXTLINE(misc-no-recursion)
static uint64_t pairwise_bits(iso_dtype sum, const uint64_t *values, int64_t n)
{
    if (n <= 1)
        return n ? values[0] : 0;
    const int64_t half = INT64_C(1) << (63 - __builtin_clzll((uint64_t)n - 1));
    const uint64_t a = pairwise_bits(sum, values, half);
    const uint64_t b = pairwise_bits(sum, values + half, n - half);
    if (!is_float_dtype(sum))
        return a + b;
    if (sum == ISO_F32)
        return bits_of(float_of((uint32_t)a) + float_of((uint32_t)b));
    return bits_for(sum, (double)exact_value(sum, a) + (double)exact_value(sum, b));
}

static void expect_sums(const target *t, iso_dtype y_dtype, array *x, unsigned axes, bool special)
{
    const iso_tensor *view = &x->view;
    const bool keeps = random_below(2);
    int64_t shape[ISO_MAX_DIMS];
    int ndim = 0;
    for (int d = 0; d < view->ndim; d++)
        if (keeps || !(axes >> d & 1))
            shape[ndim++] = axes >> d & 1 ? 1 : view->shape[d];
    array y = random_array_of(t, y_dtype, ndim, shape, false);
    test_case("%s x %s, axes %#x, %s y %s", iso_dtype_name(view->dtype), describe_view(view), axes,
              iso_dtype_name(y_dtype), describe_view(&y.view));
    array_write(x, scan_inputs(view->dtype, x->count, special));
    const void *values = array_values(x);

    const bool wide = y_dtype == ISO_F64 || view->dtype == ISO_F64;
    const iso_dtype sum = !is_float_dtype(y_dtype) ? ISO_I64 : wide ? ISO_F64 : ISO_F32;
    const int64_t n = y.count ? x->count / y.count : 0;
    uint64_t *rows = test_memory(cpu, (size_t)(x->count + 1) * 8);
    for (int64_t i = 0; i < x->count; i++) {
        const int64_t place = row_place(view, axes, i);
        rows[place] = converted_bits(sum, view->dtype, bits_at(values, view->dtype, i));
    }
    void *want = test_memory(cpu, (size_t)(y.count + 1) * 8);
    for (int64_t row = 0; row < y.count; row++) {
        const uint64_t total = pairwise_bits(sum, rows + row * n, n);
        set_bits_at(want, y_dtype, row,
                    sum == ISO_I64 ? total : bits_for(y_dtype, exact_value(sum, total)));
    }
    size_t bytes = 0;
    OK(iso_sum_workspace_size(t->stream, &y.view, view, axes, &bytes));
    EXPECT(!bytes || bytes < (size_t)x->count * iso_dtype_size(view->dtype));
    OK(iso_stream_set_workspace(t->stream, test_memory(t->device, bytes + 1), bytes));
    OK(iso_sum(t->stream, &y.view, view, axes));
    EXPECT_SAME(array_values(&y), want, y.count, iso_dtype_size(y_dtype));
    OK(iso_stream_set_allocator(t->stream, NULL));
    test_free_all();
}

static const iso_dtype pairs[][2] = {{ISO_F32, ISO_F32}, {ISO_BF16, ISO_BF16}, {ISO_F64, ISO_F64},
                                     {ISO_F16, ISO_F16}, {ISO_F32, ISO_BF16},  {ISO_F64, ISO_F32},
                                     {ISO_F16, ISO_F64}, {ISO_F64, ISO_F16},   {ISO_I32, ISO_I32},
                                     {ISO_I64, ISO_I32}, {ISO_I64, ISO_BOOL},  {ISO_I16, ISO_I8},
                                     {ISO_U64, ISO_U64}};

TEST(sum_takes_any_axes_of_any_view)
{
    for (int round = 0; round < (t->emulated ? 130 : 520); round++) {
        const iso_dtype *pair = pairs[(size_t)round % COUNT(pairs)];
        int64_t shape[ISO_MAX_DIMS];
        const int ndim = random_shape(shape, t->emulated ? 1 << 11 : 1 << 15);
        array x = random_array_of(t, pair[1], ndim, shape, true);
        expect_sums(t, pair[0], &x, (unsigned)random_below(1 << ndim), round % 5 == 0);
    }
}

TEST(sum_takes_rows_and_columns_of_any_length)
{
    static const int64_t shapes[][3] = {{1, 300, 1},   {1, 70, 3},    {1, 300, 16},   {1, 100, 64},
                                        {1, 40, 77},   {1, 11, 768},  {1, 5, 1025},   {1, 3, 8192},
                                        {1, 2, 20004}, {1, 2, 20001}, {1, 1, 150001}, {1, 1500, 70},
                                        {1, 9000, 3},  {1, 300, 300}, {9, 5, 96},     {7, 20, 49}};
    for (size_t i = 0; i < COUNT(shapes); i++) {
        for (size_t p = 0; p < COUNT(pairs); p += p < 2 || !t->emulated ? 1 : 4 + i % 3) {
            for (unsigned axes = 2; axes <= 5; axes += axes == 2 ? 2 : 1) {
                const int64_t *shape = shapes[i];
                const int64_t rows = axes == 2 ? shape[2] : shape[1];
                if ((axes == 5 && shape[0] == 1) || (t->emulated && rows > 2000))
                    continue;
                array x = dense_array_of(t, pairs[p][1], 3, shape, random_below(4) == 0);
                expect_sums(t, pairs[p][0], &x, axes, false);
            }
        }
    }
}

TEST(sum_takes_rows_and_columns_that_end_anywhere)
{
    static const size_t narrow[] = {0, 1, 3, 4, 8};
    for (int round = 0; round < (t->emulated ? 30 : 150); round++) {
        const iso_dtype *pair = pairs[narrow[(size_t)round % COUNT(narrow)]];
        int64_t shape[2];
        random_rows(shape, t->emulated ? 14 : 17, 1 << 13);
        const bool down = round % 6 == 0;
        if (down) {
            shape[0] = 513 + random_below(600);
            shape[1] = round % 4 ? 48 + random_below(120) : 48 + 4 * random_below(30);
        }
        array x = dense_array_of(t, pair[1], 2, shape, random_below(2) * random_below(8));
        expect_sums(t, pair[0], &x, down ? 1 : 2, round % 7 == 0);
    }
}

/* The last number has the axes. No two of those merge. */
TEST(sum_takes_rows_and_columns_with_several_axes)
{
    static const int64_t shapes[][6] = {{1, 1, 37, 3, 29, 20},
                                        {1, 1, 3, 2, 3001, 20},
                                        {5, 2, 16, 2, 9, 21},
                                        {1, 9, 2, 5, 35, 10},
                                        {1, 67, 2, 19, 3, 10}};
    static const size_t narrow[] = {0, 1, 8};
    for (size_t c = 0; c < COUNT(shapes) * COUNT(narrow); c++) {
        const iso_dtype *pair = pairs[narrow[c % COUNT(narrow)]];
        const int64_t *shape = shapes[c / COUNT(narrow)];
        array x = dense_array_of(t, pair[1], 5, shape, random_below(2));
        expect_sums(t, pair[0], &x, (unsigned)shape[5], false);
    }
}

TEST(sum_adds_the_partials_of_a_long_row_in_several_levels)
{
    const int64_t shape[] = {(INT64_C(1) << (t->emulated ? 14 : 18)) + 77, 64};
    array x = dense_array_of(t, ISO_BF16, 2, shape, 0);
    expect_sums(t, ISO_F32, &x, 1, false);
    x = dense_array(t, 2, shape, 0);
    expect_sums(t, ISO_F32, &x, 3, false);
}

TEST(sum_is_the_last_value_of_the_cumsum)
{
    const int64_t shape[] = {3, 10007};
    for (iso_dtype dtype = ISO_F16; iso_dtype_name(dtype); dtype++) {
        test_case("%s", iso_dtype_name(dtype));
        const size_t size = iso_dtype_size(dtype);
        array x = dense_array_of(t, dtype, 2, shape, 0);
        array sums = dense_array_of(t, dtype, 1, shape, 0);
        array_write(&x, scan_inputs(dtype, x.count, false));
        OK(iso_sum(t->stream, &sums.view, &x.view, 2));
        OK(iso_cumsum(t->stream, &x.view, &x.view, 1, 0));
        const char *got = array_values(&sums);
        const char *running = array_values(&x);
        for (size_t row = 0; row < 3; row++)
            EXPECT(!memcmp(got + row * size, running + ((row + 1) * (size_t)shape[1] - 1) * size,
                           size));
    }
}

TEST(sum_of_nothing_is_plus_zero_and_of_minus_zeros_is_minus_zero)
{
    array y = vector_of(t, 2, (float[]){7, 7});
    const iso_tensor empty = iso_tensor_dense(NULL, t->device, ISO_F32, 2, (int64_t[]){2, 0});
    OK(iso_sum(t->stream, &y.view, &empty, 2));
    EXPECT_BITS(array_read(&y), ((float[]){0, 0}), 2);
    array x = dense_array(t, 2, (int64_t[]){2, 3}, 0);
    array_write(&x, (float[]){-0.0F, -0.0F, -0.0F, -0.0F, 0, -0.0F});
    OK(iso_sum(t->stream, &y.view, &x.view, 2));
    EXPECT_BITS(array_read(&y), ((float[]){-0.0F, 0}), 2);
}

TEST(sum_of_an_empty_view_with_vast_extents_is_zero)
{
    array y = vector_of(t, 1, (float[]){7});
    const iso_tensor total = {y.view.data, t->device, ISO_F32, 0, {0}, {0}};
    const iso_tensor empty = {NULL, t->device, ISO_F32, 3, {0, INT64_C(1) << 62, 3}, {0}};
    OK(iso_sum(t->stream, &total, &empty, 7));
    EXPECT_BITS(array_read(&y), ((float[]){0}), 1);
}

TEST(sum_down_columns_does_not_stick_at_2_to_the_24)
{
    if (t->emulated)
        test_skip("too large for the stand-in");
    const array one = vector_of(t, 2, (float[]){1, 1});
    const iso_tensor ones = {one.view.data, t->device, ISO_F32, 2, {1 << 25, 2}, {0, 1}};
    array y = dense_array(t, 1, (int64_t[]){2}, 0);
    OK(iso_sum(t->stream, &y.view, &ones, 1));
    EXPECT_BITS(array_read(&y), ((float[]){0x1p25F, 0x1p25F}), 2);
}

TEST(sum_refuses_bad_arguments_and_writes_nothing)
{
    const array x = dense_array(t, 2, (int64_t[]){2, 3}, 0);
    const array y = dense_array(t, 1, (int64_t[]){2}, 0);
    const array integers = dense_array_of(t, ISO_I32, 1, (int64_t[]){2}, 0);
    const iso_tensor inside = iso_tensor_dense(x.view.data, t->device, ISO_F32, 1, (int64_t[]){2});
    const iso_tensor vast = {x.view.data, t->device, ISO_F32, 2, {2, INT64_C(1) << 41}, {1, 0}};
    REFUSED(iso_sum(t->stream, &y.view, &x.view, 1), ISO_ERR_ARGUMENT, "needs shape (1, 3)");
    REFUSED(iso_sum(t->stream, &y.view, &x.view, 4), ISO_ERR_ARGUMENT, "axes is 0x4");
    REFUSED(iso_sum(t->stream, &integers.view, &x.view, 2), ISO_ERR_DTYPE, "a real float type");
    REFUSED(iso_sum(t->stream, &inside, &x.view, 2), ISO_ERR_ARGUMENT, "overlaps x");
    REFUSED(iso_sum(t->stream, &y.view, &vast, 2), ISO_ERR_ARGUMENT, "at most 2^40");
    expect_untouched(&y);
    expect_untouched(&x);
}
