#include "arrays.h"

#include <math.h>

/* The order that defines the result. */
static void reference_line(float *y, int64_t n)
{
    for (int64_t h = 1; h < n; h *= 2)
        for (int64_t s = h; s < n; s += 2 * h)
            for (int64_t i = s; i < s + h && i < n; i++)
                y[i] += y[s - 1];
}

static float *reference(const float *x, const array *a, int axis, unsigned flags)
{
    const int64_t n = a->view.ndim ? a->view.shape[axis] : 1;
    int64_t inner = 1;
    for (int d = axis + 1; d < a->view.ndim; d++)
        inner *= a->view.shape[d];
    float *y = host_floats(a->count);
    float *line = host_floats(n + 1);
    line[0] = 0;
    for (int64_t l = 0; l < a->count / n; l++) {
        const int64_t step = flags & ISO_SCAN_REVERSE ? -inner : inner;
        const int64_t start = l / inner * n * inner + l % inner + (step < 0 ? (n - 1) * inner : 0);
        for (int64_t i = 0; i < n; i++)
            line[1 + i] = x[start + i * step];
        reference_line(line + 1, n);
        for (int64_t i = 0; i < n; i++) {
            const float sum = line[flags & ISO_SCAN_EXCLUSIVE ? i : 1 + i];
            y[start + i * step] = isnan(sum) ? float_of(0x7fc00000) : sum;
        }
    }
    return y;
}

/* Sizes vary enough for any other order of additions to show. */
static float *random_values(int64_t count, bool special)
{
    const float rare[] = {INFINITY, -INFINITY, float_of(0xffc01234), 3e38F, -3e38F, 3e38F, -3e38F,
                          1e-42F,   -0.0F};
    float *x = host_floats(count);
    for (int64_t i = 0; i < count; i++)
        x[i] = float_of(((uint32_t)test_random() & 0x83ffffff) | 0x3c000000);
    for (int i = 0; special && i < 12; i++)
        x[random_below(count)] = rare[random_below(COUNT(rare))];
    return x;
}

static void check_scan(const target *t, array *y, array *x, int axis, unsigned flags, bool special)
{
    test_case("y %s, x %s, axis %d, flags %u", describe_view(&y->view), describe_view(&x->view),
              axis, flags);
    array_write(x, random_values(x->count, special));
    const float *want = reference(array_read(x), x, axis, flags);
    OK(iso_cumsum(t->stream, &y->view, &x->view, axis - (int)random_below(2) * x->view.ndim,
                  flags));
    EXPECT_BITS(array_read(y), want, y->count);
    if (x != y)
        expect_untouched(x);
    test_free_all();
}

TEST(scan_of_any_view_follows_the_defined_order)
{
    for (int round = 0; round < (t->emulated ? 150 : 400); round++) {
        int64_t shape[ISO_MAX_DIMS];
        const int ndim = random_shape(shape, t->emulated ? 1 << 16 : 1 << 18);
        array y = random_array(t, ndim, shape, false);
        array x = random_array(t, ndim, shape, true);
        OK(iso_set_num_threads(1 + (int)random_below(5)));
        check_scan(t, &y, random_below(4) ? &x : &y, ndim ? (int)random_below(ndim) : 0,
                   (unsigned)random_below(4), random_below(4) == 0);
    }
}

TEST(scan_of_long_lines_follows_the_defined_order)
{
    /* Each crosses several levels of tiles or chunks. The last ones need a real device's speed. */
    static const struct {
        int64_t shape[3];
        int64_t offset;
        unsigned flags;
    } cases[] = {
        {{1, 1000003, 1}, 0, 0},
        {{1, 600000, 1}, 1, ISO_SCAN_EXCLUSIVE},
        {{3, 140001, 1}, 0, ISO_SCAN_REVERSE},
        {{1, 20000, 32}, 0, 0},
        {{2, 2100, 37}, 0, ISO_SCAN_EXCLUSIVE},
        {{1, 150000, 3}, 0, 0},
        {{1, 1 << 22, 2}, 0, 0},
        {{1, 5000011, 1}, 5, 0},
        {{1, 5000011, 1}, 0, ISO_SCAN_EXCLUSIVE},
        {{90, 50257, 1}, 0, 0},
        {{1, 140000, 40}, 0, 0},
    };
    for (size_t i = 0; i < (t->emulated ? 6 : COUNT(cases)); i++) {
        array y = dense_array(t, 3, cases[i].shape, cases[i].offset);
        array x = dense_array(t, 3, cases[i].shape, 0);
        OK(iso_set_num_threads(2 + (int)i % 3));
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
    float *x = random_values(N, false);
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
