#include "arrays.h"
#include "floats.h"

#include <math.h>

static const double exponents[] = {
    2.2,
    1 / 2.2,
    -2.2,
    3.999,
    -4,
    4,
    3,
    -3,
    -2,
    1.5,
    -0.5,
    1.0 / 3,
    -1.0 / 3,
    (float)(1.0 / 3),
    0.3333,
    1e-30,
    45000.3,
    1e17,
    -1e-300,
    4.001,
    5,
    -7,
    12.25,
    100,
    -127.5,
    1000.5,
    65537,
    -1e6,
    1e9,
    2147483649.0,
    9007199254740991.0,
    1e39,
    -1e300,
    INFINITY,
    -INFINITY,
    NAN,
    0,
    -0.0,
    1,
    2,
    -1,
    0.5,
};

static const iso_dtype dtypes[] = {ISO_F16, ISO_BF16, ISO_F32, ISO_F64};

static uint64_t bits_at(iso_dtype dtype, const void *values, int64_t index)
{
    uint64_t bits = 0;
    memcpy(&bits, (const char *)values + index * iso_dtype_size(dtype), iso_dtype_size(dtype));
    return bits;
}

static void put_bits(iso_dtype dtype, void *values, int64_t index, uint64_t bits)
{
    memcpy((char *)values + index * iso_dtype_size(dtype), &bits, iso_dtype_size(dtype));
}

/* libm, with at least 11 bits to spare. */
static long double exact_power(iso_dtype dtype, double x, double c)
{
    if (fabs(c) == 1.0 / 3 || (dtype != ISO_F64 && fabs(c) == (float)(1.0 / 3)))
        return c > 0 ? cbrtl(x) : 1 / cbrtl(x);
    if (dtype != ISO_F64)
        return pow(x, c);
    return c == 2 ? x * x : c == -1 ? 1 / x : c == 0.5 && x > 0 ? sqrt(x) : powl(x, c);
}

/* Either value next to the exact one; the nearer for the exponents that promise it. */
static void check_power(iso_dtype dtype, uint64_t x, double c, uint64_t got)
{
    const long double exact = exact_power(dtype, value_of(dtype, x), c);
    const uint64_t nearest = nearest_bits(dtype, (double)exact);
    if (got == nearest)
        return;
    test_case("%s %a ^ %.17g gave %a, not %La", iso_dtype_name(dtype), value_of(dtype, x), c,
              value_of(dtype, got), exact);
    EXPECT(c != -1 && c != 0.5 && c != 2 && value_of(dtype, nearest) != exact);
    EXPECT(fabsl(exact) < ldexpl(2, exponent_bias(dtype)));
    EXPECT(fabsl(exact) > ldexpl(1, -1 - exponent_bias(dtype) - fraction_bits(dtype)));
    EXPECT(got == (fabs(value_of(dtype, nearest)) < fabsl(exact) ? nearest + 1 : nearest - 1));
}

static void *raise(const target *t, iso_dtype dtype, int64_t count, const void *x, double c)
{
    array a = dense_array_of(t, dtype, 1, &count, 0);
    array_write(&a, x);
    OK(iso_powc(t->stream, &a.view, &a.view, c));
    return array_values(&a);
}

/* Zero, the ends of the subnormals and the normals, 1 and its neighbours, infinity and NaNs. */
static uint64_t special_base(iso_dtype dtype)
{
    const uint64_t edges[] = {1, UINT64_C(1) << fraction_bits(dtype), nearest_bits(dtype, 1),
                              nearest_bits(dtype, 8), nearest_bits(dtype, INFINITY)};
    const uint64_t sign = random_below(2) ? nearest_bits(dtype, -0.0) : 0;
    return sign | (edges[random_below(COUNT(edges))] + (uint64_t)random_below(3) - 1);
}

enum { RUN = 1024, SORTS = 6 };

static uint64_t random_base(iso_dtype dtype, int64_t sort, double c)
{
    const double unit = ldexp((double)(test_random() >> 11), -53);
    const double side = random_below(2) ? 1 : -1;
    const double scale = isnan(c) || fabs(c) < 1 ? 1 : fmin(fabs(c), 1e17);
    const int bias = exponent_bias(dtype);
    switch (sort) {
    case 0:
        return nearest_bits(dtype, exp2(side * unit * bias * 0.6 / scale));
    case 1: /* results at the edges of the range */
        return nearest_bits(dtype,
                            exp2(side * (bias - 3 + (fraction_bits(dtype) + 5) * unit) / scale));
    case 2:
        return nearest_bits(dtype, -exp2(side * unit * 10 / scale));
    case 3:
        return test_random() >> (64 - 8 * iso_dtype_size(dtype));
    case 4:
        return nearest_bits(dtype, random_below(4) ? exp2(unit / scale) : side * 0);
    default:
        return special_base(dtype);
    }
}

/* Runs of one sort, then a mixture, so that vectors take each path. */
TEST(pow_is_within_an_ulp_and_has_the_same_bits_as_the_cpu)
{
    enum { N = (SORTS + 1) * RUN + 1 };
    for (size_t k = 0; k < COUNT(exponents) * COUNT(dtypes); k++) {
        const double c = exponents[k / COUNT(dtypes)];
        const iso_dtype dtype = dtypes[k % COUNT(dtypes)];
        void *x = test_memory(cpu, N * sizeof(double));
        for (int i = 0; i < N; i++)
            put_bits(dtype, x, i,
                     random_base(dtype, i < SORTS * RUN ? i / RUN : random_below(SORTS), c));
        const void *y = raise(t, dtype, N, x, c);
        for (int i = 0; i < N; i++)
            check_power(dtype, bits_at(dtype, x, i), c, bits_at(dtype, y, i));
        test_case("%s, exponent %g", iso_dtype_name(dtype), c);
        const target host = {.device = cpu, .stream = test_stream(cpu)};
        EXPECT_SAME(y, raise(&host, dtype, N, x, c), N, iso_dtype_size(dtype));
        test_free_all();
    }
}

TEST(pow_of_a_value_does_not_depend_on_its_neighbours)
{
    for (size_t k = 0; k < COUNT(exponents) * COUNT(dtypes); k++) {
        const double c = exponents[k / COUNT(dtypes)];
        const iso_dtype dtype = dtypes[k % COUNT(dtypes)];
        test_case("%s, exponent %g", iso_dtype_name(dtype), c);
        void *x = test_memory(cpu, RUN * sizeof(double));
        for (int i = 0; i < RUN; i++)
            put_bits(dtype, x, i, random_base(dtype, i < RUN / 2 ? 0 : 4, c));
        void *want = raise(t, dtype, RUN, x, c);
        for (int i = 0; i < RUN; i += 2) {
            put_bits(dtype, x, i, nearest_bits(dtype, NAN));
            put_bits(dtype, want, i, nearest_bits(dtype, c == 0 ? 1 : NAN));
        }
        EXPECT_SAME(raise(t, dtype, RUN, x, c), want, RUN, iso_dtype_size(dtype));
        test_free_all();
    }
}

TEST(pow_gives_known_values)
{
    static const struct {
        double c, x, want;
        iso_dtype only; /* if not given, every dtype */
    } cases[] = {
        {1.0 / 3, -8, -2, 0},
        {1.0 / 3, 27, 3, 0},
        {-1.0 / 3, -0.0, -INFINITY, 0},
        {(float)(-1.0 / 3), -8, -0.5, ISO_F32},
        {(float)(-1.0 / 3), -8, NAN, ISO_F64},
        {0.3333, -8, NAN, 0},
        {1.5, 4, 8, 0},
        {3, -2, -8, 0},
        {0, NAN, 1, 0},
        {NAN, 1, 1, 0},
        {INFINITY, -1, 1, 0},
        {0.5, -0.0, 0, 0},
        {0.5, -INFINITY, INFINITY, 0},
        {0.5, 4, 2, 0},
        {-0.5, -0.0, INFINITY, 0},
        {-1, 10, 0x1.99999ap-4, ISO_F32},
        {-1, 10, 0x1.999999999999ap-4, ISO_F64},
        {257, -1, -1, 0},
        {2049, -1, -1, 0},
        {2147483649.0, -1, -1, 0},
        {3, -0.0, -0.0, 0},
        {-3, -0.0, -INFINITY, 0},
        {2, 0x1p-70, 0x1p-140, ISO_F32},
        {-2, 0x1p12, 0x1p-24, ISO_F16},
        {-2, 0x1p66, 0x1p-132, ISO_BF16},
        {-2, 0x1p70, 0x1p-140, ISO_F32},
        {-2, 0x1p537, 0x1p-1074, ISO_F64},
        {2, 0x1p64, INFINITY, ISO_F32},
        {149, 0.5, 0x1p-149, ISO_F32},
        {1074, 0.5, 0x1p-1074, ISO_F64},
        {127, 2, 0x1p127, ISO_F32},
        {15, 3, 14348907, ISO_F32},
        {33, 3, 5559060566555523, ISO_F64},
        {1e39, 0x1.fffffep-1, 0, ISO_F32},
    };
    for (size_t k = 0; k < COUNT(cases) * COUNT(dtypes); k++) {
        const size_t i = k / COUNT(dtypes);
        const iso_dtype dtype = dtypes[k % COUNT(dtypes)];
        if (cases[i].only && cases[i].only != dtype)
            continue;
        test_case("%s %g ^ %g", iso_dtype_name(dtype), cases[i].x, cases[i].c);
        const uint64_t x = nearest_bits(dtype, cases[i].x);
        const uint64_t want = nearest_bits(dtype, cases[i].want);
        EXPECT_SAME(raise(t, dtype, 1, &x, cases[i].c), &want, 1, iso_dtype_size(dtype));
    }
}

static void check_view(const target *t, array *y, array *x, double c)
{
    const iso_dtype dtype = x->view.dtype;
    test_case("%s y %s, x %s, exponent %g", iso_dtype_name(dtype), describe_view(&y->view),
              describe_view(&x->view), c);
    void *values = test_memory(cpu, (size_t)x->count * sizeof(double));
    const uint64_t first = nearest_bits(dtype, 0x1p-7);
    for (int64_t i = 0; i < x->count; i++)
        put_bits(dtype, values, i,
                 first + (uint64_t)random_below(INT64_C(8) << fraction_bits(dtype)));
    array_write(x, values);
    const void *want = raise(t, dtype, x->count, array_values(x), c);
    OK(iso_powc(t->stream, &y->view, &x->view, c));
    EXPECT_SAME(array_values(y), want, y->count, iso_dtype_size(dtype));
    test_free_all();
}

TEST(pow_of_any_view_equals_that_of_a_dense_copy)
{
    for (size_t round = 0; round < 200; round++) {
        int64_t shape[ISO_MAX_DIMS];
        const int ndim = random_shape(shape, t->emulated ? 1 << 14 : 1 << 18);
        array y = random_array_of(t, dtypes[round % COUNT(dtypes)], ndim, shape, false);
        array x = random_array_of(t, y.view.dtype, ndim, shape, true);
        OK(iso_set_num_threads(1 + (int)random_below(4)));
        check_view(t, &y, random_below(4) ? &x : &y, exponents[random_below(COUNT(exponents))]);
    }
}

TEST(pow_of_a_transposed_matrix_equals_that_of_a_dense_copy)
{
    /* A GPU's blocks take several tiles each only in a large one. */
    const bool large = t->device.kind != ISO_CPU && !t->emulated;
    const int64_t shape[] = {large ? 4300 : 70, large ? 4131 : 531};
    for (size_t k = 0; k < COUNT(dtypes); k++) {
        array y = dense_array_of(t, dtypes[k], 2, shape, 0);
        array x = dense_array_of(t, dtypes[k], 2, shape, 0);
        x.view.strides[0] = 1;
        x.view.strides[1] = shape[0];
        check_view(t, &y, &x, -2);
    }
}

TEST(pow_of_a_tensor_larger_than_the_caches_equals_that_in_place)
{
    if (t->emulated)
        test_skip("too large for the stand-in");
    for (size_t k = 0; k < COUNT(dtypes); k++) {
        const int64_t count = 18000000 / (int64_t)iso_dtype_size(dtypes[k]) + 7;
        array y = dense_array_of(t, dtypes[k], 1, &count, 7 * (int64_t)k);
        array x = dense_array_of(t, dtypes[k], 1, &count, 0);
        check_view(t, &y, &x, 2.2);
    }
}
