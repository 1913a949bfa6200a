#include "scan_reference.h"

#include <math.h>

typedef struct dtypes {
    iso_dtype y, x;
} dtypes;

static bool accepted(dtypes d)
{
    if (d.x <= ISO_U64)
        return d.y > ISO_BOOL && d.y <= ISO_U64 && iso_dtype_size(d.y) >= iso_dtype_size(d.x);
    return d.y == d.x || (d.y == ISO_C128 && d.x == ISO_C64) ||
           (d.x < d.y && (d.y == ISO_F32 || d.y == ISO_F64));
}

/* Most are of floats, for which the order matters. */
static dtypes random_dtypes(void)
{
    const int64_t first = random_below(3) ? ISO_F16 : ISO_BOOL;
    for (;;) {
        const dtypes d = {(iso_dtype)(first + random_below(ISO_C128 + 1 - first)),
                          (iso_dtype)(first + random_below(ISO_C128 + 1 - first))};
        if (accepted(d))
            return d;
    }
}

static void check_scan(const target *t, array *y, array *x, int axis, unsigned flags, bool special)
{
    test_case("y %s %s, x %s %s, axis %d, flags %u", iso_dtype_name(y->view.dtype),
              describe_view(&y->view), iso_dtype_name(x->view.dtype), describe_view(&x->view), axis,
              flags);
    array_write(x, scan_inputs(x->view.dtype, x->count, special));
    const void *want = scan_reference(y, x->view.dtype, array_values(x), axis, flags);
    OK(iso_cumsum(t->stream, &y->view, &x->view, axis - (int)random_below(2) * x->view.ndim,
                  flags));
    const int parts = y->view.dtype >= ISO_C64 ? 2 : 1;
    EXPECT_SAME(array_values(y), want, y->count * parts,
                iso_dtype_size(y->view.dtype) / (size_t)parts);
    if (x != y)
        expect_untouched(x);
    test_free_all();
}

TEST(scan_of_any_view_follows_the_defined_order)
{
    for (int round = 0; round < (t->emulated ? 150 : 500); round++) {
        int64_t shape[ISO_MAX_DIMS];
        const int ndim = random_shape(shape, t->emulated ? 1 << 15 : 1 << 17);
        const dtypes d = random_dtypes();
        array y = random_array_of(t, d.y, ndim, shape, false);
        array x = random_array_of(t, d.x, ndim, shape, true);
        OK(iso_set_num_threads(1 + (int)random_below(5)));
        check_scan(t, &y, random_below(4) ? &x : &y, ndim ? (int)random_below(ndim) : 0,
                   (unsigned)random_below(4), random_below(4) == 0);
    }
}

TEST(scan_takes_each_widening_pair_of_dtypes_and_refuses_the_rest)
{
    /* Aligned rows and columns, and an axis that ends within a group of four. */
    static const int64_t shapes[][3] = {{3, 3000, 1}, {1, 300, 36}, {1, 9001, 1}};
    for (dtypes d = {ISO_BOOL, ISO_BOOL}; d.y <= ISO_C128; d.y++) {
        for (d.x = ISO_BOOL; d.x <= ISO_C128; d.x++) {
            for (unsigned i = 0; i < (accepted(d) ? 4U : 1U); i++) {
                const int64_t offset = i == 2 ? 3 : 0; /* that axis is reversed, so align its end */
                array y = dense_array_of(t, d.y, 3, shapes[i % 3], offset);
                array x = dense_array_of(t, d.x, 3, shapes[i % 3], offset);
                if (accepted(d)) {
                    check_scan(t, &y, &x, 1, i, i % 2);
                    continue;
                }
                REFUSED(iso_cumsum(t->stream, &y.view, &x.view, 1, 0), ISO_ERR_DTYPE,
                        iso_dtype_name(d.y));
                expect_untouched(&y);
            }
        }
    }
}

TEST(scan_down_a_few_columns_follows_the_defined_order)
{
    for (int round = 0; round < (t->emulated ? 16 : 160); round++) {
        const int64_t shape[] = {1 + random_below(2), 1 + random_below(round % 8 ? 700 : 150000),
                                 2 + random_below(8)};
        const dtypes d = random_dtypes();
        array y = dense_array_of(t, d.y, 3, shape, random_below(2));
        array x = dense_array_of(t, d.x, 3, shape, 0);
        OK(iso_set_num_threads(1 + (int)random_below(5)));
        check_scan(t, &y, &x, 1, (unsigned)random_below(round % 2 ? 4 : 2), random_below(2));
    }
}

/* Floats of `size` bytes that lie alike in y and x, for NVIDIA's packed kernels. The extent that is
 * 0 grows until the device would use those. */
typedef struct packed_case {
    int64_t size, shape[3], offset;
} packed_case;

static void check_packed_case(const target *t, packed_case c, unsigned flags)
{
    iso_device_info info = {.size = sizeof info};
    OK(iso_device_describe(t->device, &info));
    const int grows = c.shape[0] ? 1 : 0;
    /* The stand-in has few processors, and so needs more for chains of several levels. */
    const int64_t usual = t->emulated && grows && flags == ISO_SCAN_REVERSE ? 400 : 32;
    const int64_t bytes = info.processors * (c.shape[2] > 16 ? 256 : usual) << 10;
    c.shape[grows] = bytes / (c.size * c.shape[1 - grows] * c.shape[2]) + 1 + random_below(9);
    const iso_dtype half = random_below(2) ? ISO_F16 : ISO_BF16;
    array y = dense_array_of(t, c.size == 4 ? ISO_F32 : half, 3, c.shape, c.offset);
    array x = dense_array_of(t, y.view.dtype, 3, c.shape, c.offset);
    check_scan(t, &y, random_below(4) ? &x : &y, 1, flags, random_below(4) == 0);
}

static void check_packed(const target *t, const packed_case *cases, unsigned count)
{
    for (unsigned i = 0; t->device.kind == ISO_CUDA && i < count; i++)
        for (unsigned round = 0; round < (t->emulated ? 4U : 1U); round++)
            check_packed_case(t, cases[i], (i + round) % 4);
}

TEST(scan_in_packed_rows_follows_the_defined_order)
{
    static const packed_case cases[] = {{2, {1, 0, 1}, 0},    {2, {0, 8, 1}, 0},
                                        {2, {1, 0, 1}, 3},    {2, {0, 1000, 1}, 0},
                                        {2, {0, 1301, 1}, 0}, {2, {0, 50257, 1}, 1}};
    check_packed(t, cases, COUNT(cases));
}

TEST(scan_in_a_few_packed_columns_follows_the_defined_order)
{
    static const packed_case cases[] = {{2, {1, 0, 2}, 2},   {2, {0, 12, 2}, 0},  {2, {1, 0, 3}, 0},
                                        {2, {2, 0, 9}, 5},   {2, {0, 200, 5}, 0}, {2, {3, 0, 4}, 0},
                                        {2, {0, 701, 6}, 0}, {4, {1, 0, 3}, 0},   {4, {2, 0, 9}, 1},
                                        {4, {0, 100, 2}, 0}, {4, {0, 9001, 5}, 0}};
    check_packed(t, cases, COUNT(cases));
}

TEST(scan_in_many_packed_columns_follows_the_defined_order)
{
    static const packed_case cases[] = {
        {2, {1, 0, 176}, 0}, {4, {1, 0, 19}, 0}, {2, {0, 60, 272}, 0}};
    check_packed(t, cases, COUNT(cases));
}

TEST(scan_down_many_columns_follows_the_defined_order)
{
    /* Lines and columns: within one run of a thread, in batches, in chains, and in the widest
     * tiles. */
    static const int64_t most[][3] = {{9, 70, 60}, {2, 300, 200}, {2, 2500, 60}, {1, 300, 60}};
    for (int round = 0; round < (t->emulated ? 24 : 240); round++) {
        const int64_t *limits = most[round % 4];
        const int64_t shape[] = {1 + random_below(limits[0]), 10 + random_below(limits[1]),
                                 (round % 4 == 3 ? 2048 : 9) + random_below(limits[2])};
        const dtypes d = random_dtypes();
        array y = dense_array_of(t, d.y, 3, shape, random_below(2));
        array x = dense_array_of(t, d.x, 3, shape, 0);
        check_scan(t, &y, random_below(4) ? &x : &y, 1, (unsigned)random_below(4), random_below(2));
    }
}

TEST(scan_of_many_small_panels_follows_the_defined_order)
{
    static const int64_t most[][2] = {{4, 4}, {20, 1}, {140, 1}, {30, 9}, {5, 40}};
    for (int round = 0; round < (t->emulated ? 10 : 300); round++) {
        const int64_t *limits = most[round % 5];
        const int64_t shape[] = {2 + random_below(round % 3 ? 60 : 600),
                                 1 + random_below(limits[0]), 1 + random_below(limits[1])};
        const dtypes d = random_dtypes();
        array y = dense_array_of(t, d.y, 3, shape, random_below(2));
        array x = round % 4 ? dense_array_of(t, d.x, 3, shape, 0)
                            : random_array_of(t, d.x, 3, shape, true);
        check_scan(t, &y, random_below(4) ? &x : &y, 1, (unsigned)random_below(4), random_below(2));
    }
}

TEST(scan_of_long_lines_follows_the_defined_order)
{
    /* Each crosses several levels of tiles or chunks. The last ones need a real device's speed,
     * and most of those pass the CPU's caches by. */
    static const struct {
        dtypes dtypes;
        int64_t shape[3];
        int64_t offset;
        unsigned flags;
    } cases[] = {
        {{ISO_F32, ISO_F32}, {1, 1000003, 1}, 0, 0},
        {{ISO_F64, ISO_F64}, {1, 300000, 1}, 1, ISO_SCAN_EXCLUSIVE},
        {{ISO_F32, ISO_F16}, {3, 140001, 1}, 0, ISO_SCAN_REVERSE},
        {{ISO_I64, ISO_BOOL}, {1, 200001, 1}, 0, 0},
        {{ISO_F32, ISO_F32}, {1, 20000, 32}, 0, 0},
        {{ISO_F64, ISO_F32}, {2, 9100, 37}, 0, ISO_SCAN_EXCLUSIVE},
        {{ISO_I16, ISO_I8}, {1, 150000, 3}, 0, ISO_SCAN_REVERSE},
        {{ISO_C128, ISO_C64}, {1, 150000, 1}, 0, 0},
        {{ISO_BF16, ISO_BF16}, {1, 33000, 19}, 0, ISO_SCAN_EXCLUSIVE},
        {{ISO_F32, ISO_F32}, {1, 1 << 21, 2}, 0, 0},
        {{ISO_F32, ISO_F32}, {1, 8300, 2051}, 0, 0},
        {{ISO_F32, ISO_F32}, {1, 4200011, 1}, 5, ISO_SCAN_EXCLUSIVE},
        {{ISO_F64, ISO_F64}, {1, 2100010, 1}, 0, ISO_SCAN_REVERSE},
        {{ISO_BF16, ISO_BF16}, {170, 50257, 1}, 1, 0},
        {{ISO_I64, ISO_I32}, {1, 4200, 523}, 0, 0},
        {{ISO_F64, ISO_F64}, {130000, 17, 1}, 0, ISO_SCAN_REVERSE},
        {{ISO_U64, ISO_U64}, {7000, 300, 1}, 3, 0},
        {{ISO_F64, ISO_F64}, {300001, 7, 1}, 3, ISO_SCAN_EXCLUSIVE},
        {{ISO_F64, ISO_F64}, {8, 7100, 37}, 1, 0},
    };
    for (size_t i = 0; i < (t->emulated ? 9 : COUNT(cases)); i++) {
        array y = dense_array_of(t, cases[i].dtypes.y, 3, cases[i].shape, cases[i].offset);
        array x = dense_array_of(t, cases[i].dtypes.x, 3, cases[i].shape, 0);
        OK(iso_set_num_threads(3 + (int)i % 3));
        check_scan(t, &y, &x, 1, cases[i].flags, false);
    }
}

static float *scan_in_place(const target *t, int64_t n, const float *x, unsigned flags)
{
    array a = vector_of(t, n, x);
    OK(iso_cumsum(t->stream, &a.view, &a.view, 0, flags));
    return array_read(&a);
}

TEST(scan_gives_known_sums)
{
    static const struct {
        float x[4];
        unsigned flags;
        float want[4];
    } cases[] = {
        {{1, 2, 3, 4}, 0, {1, 3, 6, 10}},
        {{1, 2, 3, 4}, ISO_SCAN_EXCLUSIVE, {0, 1, 3, 6}},
        {{1, 2, 3, 4}, ISO_SCAN_EXCLUSIVE | ISO_SCAN_REVERSE, {9, 7, 4, 0}},
        {{-0.0F, -0.0F, 1, 0}, 0, {-0.0F, -0.0F, 1, 1}},
        {{-0.0F, -0.0F, -0.0F, 5}, ISO_SCAN_EXCLUSIVE, {0, -0.0F, -0.0F, -0.0F}},
        {{0x1p-149F, 0x1p-149F, 0, 0x1p-148F}, 0, {0x1p-149F, 0x1p-148F, 0x1p-148F, 0x1p-147F}},
        {{1, INFINITY, -INFINITY, 1}, 0, {1, INFINITY, NAN, NAN}},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        test_case("row %zu", i);
        EXPECT_BITS(scan_in_place(t, 4, cases[i].x, cases[i].flags), cases[i].want, 4);
    }
}

TEST(scan_keeps_minus_zero_along_a_whole_line)
{
    enum { N = 140000 };
    float *x = host_floats(N);
    for (int i = 0; i < N; i++)
        x[i] = -0.0F;
    EXPECT_BITS(scan_in_place(t, N, x, 0), x, N);
    const float *moved = scan_in_place(t, N, x, ISO_SCAN_EXCLUSIVE);
    x[0] = 0;
    EXPECT_BITS(moved, x, N);
}

TEST(scan_never_falls_and_a_zero_never_moves_it)
{
    enum { N = 200000 };
    float *x = scan_inputs(ISO_F32, N, false);
    for (int i = 0; i < N; i++)
        x[i] = random_below(3) ? fabsf(x[i]) : 0;
    memcpy(x + 8190, (float[]){0x1p24F, 1, 1, 0}, 4 * sizeof(float));
    const float *y = scan_in_place(t, N, x, 0);
    for (int i = 1; i < N; i++)
        EXPECT(x[i] > 0 ? y[i] >= y[i - 1] : y[i] == y[i - 1]);
}

TEST(scan_of_nothing_writes_nothing)
{
    static const int64_t shapes[][3] = {{0, 1, 1}, {0, 5, 1}, {3, 0, 4}};
    for (size_t i = 0; i < COUNT(shapes); i++) {
        const array y = dense_array(t, 3, shapes[i], 0);
        const iso_tensor x = iso_tensor_dense(NULL, t->device, ISO_F32, 3, shapes[i]);
        for (int axis = 0; axis < 3; axis++)
            OK(iso_cumsum(t->stream, &y.view, &x, axis, ISO_SCAN_REVERSE));
        expect_untouched(&y);
    }
}

TEST(scan_refuses_a_wrong_axis_or_flag)
{
    const array y = dense_array(t, 2, (int64_t[]){2, 3}, 0);
    REFUSED(iso_cumsum(t->stream, &y.view, &y.view, 2, 0), ISO_ERR_ARGUMENT,
            "iso_cumsum: axis is 2; shape (2, 3) has axes -2 to 1");
    REFUSED(iso_cumsum(t->stream, &y.view, &y.view, INT32_MIN, 0), ISO_ERR_ARGUMENT,
            "axis is -2147483648");
    REFUSED(iso_cumsum(t->stream, &y.view, &y.view, 0, 4), ISO_ERR_ARGUMENT, "flags is 0x4");
    expect_untouched(&y);
}
