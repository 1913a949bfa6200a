#include "arrays.h"

#include <float.h>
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

static const float specials[] = {
    0, 0x1p-149F, 0x1.fffffcp-127F, FLT_MIN,  0.5F, 0x1.fffffep-1F, 1, 0x1.000002p0F, 2,
    8, 27,        FLT_MAX,          INFINITY, NAN};

/* libm, with at least 29 bits to spare. */
static double exact_power(float x, double c)
{
    if (fabs(c) == 1.0 / 3 || fabs(c) == (float)(1.0 / 3))
        return c > 0 ? cbrt((double)x) : 1 / cbrt((double)x);
    return isnan(x) ? pow(NAN, c) : pow(x, c);
}

/* Either float next to the exact value; the nearer for the exponents that promise it. */
static void check_power(float x, double c, float got)
{
    const double exact = exact_power(x, c);
    const float nearest = isnan(exact) ? float_of(0x7fc00000) : (float)exact;
    if (bits_of(got) == bits_of(nearest))
        return;
    test_case("%a ^ %.17g gave %a, not %a", x, c, got, exact);
    EXPECT(c != -1 && c != 0.5 && c != 2 && nearest != exact);
    EXPECT(fabs(exact) < 0x1p128 && fabs(exact) > 0x1p-151);
    EXPECT(bits_of(got) == bits_of(nextafterf(nearest, nearest < exact ? INFINITY : -INFINITY)));
}

static float *raise(const target *t, int64_t count, const float *x, double c)
{
    array a = vector_of(t, count, x);
    OK(iso_powc(t->stream, &a.view, &a.view, c));
    return array_read(&a);
}

/* Runs of one sort, then a mixture, so that vectors take the plain path and the careful one. */
static float random_base(int64_t index, double c)
{
    const double unit = (double)random_below(1 << 30) / (1 << 30);
    const double scale = isnan(c) || fabs(c) < 1 ? 1 : fmin(fabs(c), 1e9);
    switch (index < 8192 ? index / 2048 : random_below(5)) {
    case 0:
        return (float)exp2((unit * 160 - 80) / scale);
    case 1: /* results at the edges of the range */
        return (float)exp2(copysign(124 + 28 * unit, (double)random_below(2) - 0.5) / scale);
    case 2:
        return (float)-exp2((unit * 20 - 10) / scale);
    case 3:
        return float_of((uint32_t)test_random());
    default:
        return specials[random_below(COUNT(specials))] * (random_below(2) ? 1.0F : -1.0F);
    }
}

TEST(pow_is_within_an_ulp_and_has_the_same_bits_as_the_cpu)
{
    enum { N = 12289 };
    for (size_t e = 0; e < COUNT(exponents); e++) {
        const double c = exponents[e];
        float *x = host_floats(N);
        for (int i = 0; i < N; i++)
            x[i] = random_base(i, c);
        const float *y = raise(t, N, x, c);
        for (int i = 0; i < N; i++)
            check_power(x[i], c, y[i]);
        test_case("exponent %g", c);
        EXPECT_BITS(y, raise(&(target){.device = cpu, .stream = test_stream(cpu)}, N, x, c), N);
        test_free_all();
    }
}

TEST(pow_of_a_value_does_not_depend_on_its_neighbours)
{
    enum { N = 4096 };
    for (size_t e = 0; e < COUNT(exponents); e++) {
        test_case("exponent %g", exponents[e]);
        float *x = host_floats(N);
        for (int i = 0; i < N; i++)
            x[i] = random_base(0, exponents[e]);
        float *want = raise(t, N, x, exponents[e]);
        for (int i = 0; i < N; i += 4) {
            x[i] = NAN;
            want[i] = exponents[e] == 0 ? 1 : NAN;
        }
        EXPECT_BITS(raise(t, N, x, exponents[e]), want, N);
        test_free_all();
    }
}

TEST(pow_gives_known_values)
{
    static const struct {
        double c;
        float x, want;
    } cases[] = {
        {1.0 / 3, -8, -2},
        {1.0 / 3, 27, 3},
        {(float)(-1.0 / 3), -8, -0.5F},
        {0.3333, -8, NAN},
        {1.5, 4, 8},
        {3, -2, -8},
        {0, NAN, 1},
        {NAN, 1, 1},
        {INFINITY, -1, 1},
        {0.5, -0.0F, 0},
        {0.5, -INFINITY, INFINITY},
        {-0.5, -0.0F, INFINITY},
        {-1, 10, 0x1.99999ap-4F},
        {2147483649.0, -1, -1},
        {3, -0.0F, -0.0F},
        {-3, -0.0F, -INFINITY},
        {2, 0x1p-70F, 0x1p-140F},
        {-2, 0x1p70F, 0x1p-140F},
        {2, 0x1p64F, INFINITY},
        {149, 0.5F, 0x1p-149F},
        {127, 2, 0x1p127F},
        {15, 3, 14348907},
        {1e39, 0x1.fffffep-1F, 0},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        test_case("%g ^ %g", cases[i].x, cases[i].c);
        EXPECT_BITS(raise(t, 1, &cases[i].x, cases[i].c), &cases[i].want, 1);
    }
}

static void check_view(const target *t, array *y, array *x, double c)
{
    test_case("y %s, x %s, exponent %g", describe_view(&y->view), describe_view(&x->view), c);
    float *values = host_floats(x->count);
    for (int64_t i = 0; i < x->count; i++)
        values[i] = float_of(0x3c000000 + (uint32_t)random_below(1 << 26));
    array_write(x, values);
    const float *want = raise(t, x->count, array_read(x), c);
    OK(iso_powc(t->stream, &y->view, &x->view, c));
    EXPECT_BITS(array_read(y), want, y->count);
    test_free_all();
}

TEST(pow_of_any_view_equals_that_of_a_dense_copy)
{
    for (int round = 0; round < 100; round++) {
        int64_t shape[ISO_MAX_DIMS];
        const int ndim = random_shape(shape, t->emulated ? 1 << 13 : 1 << 18);
        array y = random_array(t, ndim, shape, false);
        array x = random_array(t, ndim, shape, true);
        OK(iso_set_num_threads(1 + (int)random_below(4)));
        check_view(t, &y, random_below(4) ? &x : &y, exponents[random_below(COUNT(exponents))]);
    }
}

TEST(pow_of_a_tensor_larger_than_the_caches_equals_that_in_place)
{
    if (t->emulated)
        test_skip("too large for the stand-in");
    const int64_t count = 4500007;
    for (int offset = 0; offset < 8; offset += 7) {
        array y = dense_array(t, 1, &count, offset);
        array x = dense_array(t, 1, &count, 0);
        check_view(t, &y, &x, 2.2);
    }
}
