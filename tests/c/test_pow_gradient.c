/* iso_powc_gradient against its definition, which is built on iso_powc. test_torch_operators.py
 * compares it with exact values. */
#include "values.h"

#include <float.h>
#include <math.h>

static double rounded(iso_dtype dtype, double value)
{
    return (double)exact_value(dtype, bits_for(dtype, value));
}

static double power_of(iso_stream *host, iso_dtype dtype, double x, double exponent)
{
    uint64_t bits = bits_for(dtype, x);
    const iso_tensor view = iso_tensor_dense(&bits, cpu, dtype, 0, NULL);
    OK(iso_powc(host, &view, &view, exponent));
    return (double)exact_value(dtype, bits);
}

static double times(iso_dtype dtype, double a, double b)
{
    return dtype == ISO_F64 ? a * b : rounded(dtype, (float)a * (float)b);
}

/* d k x^p */
static double product_of(iso_stream *host, iso_dtype dtype, double d, double k, double x, double p)
{
    const double least_working = dtype == ISO_F64 ? DBL_MIN : FLT_MIN;
    const double least = dtype == ISO_F16 ? 0x1p-14 : least_working;
    const double power = power_of(host, dtype, x, p);
    const double slope = times(dtype, power, k);
    if (fabs(k) >= least_working && isfinite(slope) && fmin(fabs(power), fabs(slope)) >= least)
        return times(dtype, d, slope);
    if (dtype != ISO_F64 || isnan(power))
        return power_of(host, ISO_F64, x, p) * k * d;
    const int quarter = (int)floor((ilogb(k) + 1) / 4.0);
    const double root = ldexp(1, quarter) * power_of(host, dtype, fabs(x), p / 4);
    return d * root * (copysign(root, power) * ldexp(k, -4 * quarter)) * root * root;
}

static double gradient_of(iso_stream *host, iso_dtype dtype, double d, double x, double c,
                          int order)
{
    const double k = order == 0 ? 1 : order == 1 ? c : c * (c - 1);
    if (k == 0)
        return 0;
    if (fabs(c) != 1.0 / 3 && fabs(c) < 0x1p53)
        return product_of(host, dtype, d, k, x, c - order);
    const bool is_odd = (fabs(c) < 1) != (order == 1);
    return product_of(host, dtype, is_odd && signbit(x) ? -d : d, k, fabs(x), c - order);
}

TEST(powc_gradient_follows_its_definition_in_any_view)
{
    static const iso_dtype dtypes[] = {ISO_F16, ISO_BF16, ISO_F32, ISO_F64};
    static const double exponents[] = {0,        1,       2,        3,      -3,     0.5,
                                       -0.5,     1.5,     2.2,      7.5,    101,    1.0 / 3,
                                       -1.0 / 3, 0x1p-10, 0x1p-200, 0x1p60, 0x1p200};
    for (size_t round = 0; round < COUNT(dtypes) * COUNT(exponents) * 3; round++) {
        const iso_dtype dtype = dtypes[round % COUNT(dtypes)];
        const double c = exponents[round % COUNT(exponents)];
        const int order = round % 3 ? 1 : 2 * (int)random_below(2);
        int64_t shape[ISO_MAX_DIMS] = {700};
        const bool tangled = round % 3 == 1;
        const int ndim = tangled ? random_shape(shape, 700) : 1;
        array dx = tangled ? random_array_of(t, dtype, ndim, shape, false)
                           : dense_array_of(t, dtype, ndim, shape, 0);
        array x = dense_array_of(t, dtype, ndim, shape, 0);
        array dy = broadcast_input(t, dtype, &dx.view, tangled);
        test_case("%s %s, exponent %g, order %d", iso_dtype_name(dtype), describe_view(&dx.view), c,
                  order);
        void *bases = hard_values(dtype, x.count);
        for (int64_t i = 0; i < x.count && i < 5; i++)
            set_bits_at(bases, dtype, i, bits_for(dtype, (double[]){0, -0.0, 1, -1, INFINITY}[i]));
        array_write(&x, bases);
        array_write(&dy, hard_values(dtype, dy.count));
        const void *slopes = array_values(&dy);
        iso_stream *host = test_stream(cpu);
        void *want = test_memory(cpu, (size_t)(dx.count + 1) * 8);
        for (int64_t i = 0; i < dx.count; i++) {
            const uint64_t d = bits_at(slopes, dtype, broadcast_index(&dy.view, &dx.view, i));
            const double base = (double)exact_value(dtype, bits_at(bases, dtype, i));
            const double slope =
                gradient_of(host, dtype, (double)exact_value(dtype, d), base, c, order);
            set_bits_at(want, dtype, i, bits_for(dtype, slope));
        }
        OK(iso_powc_gradient(t->stream, &dx.view, &dy.view, &x.view, c, order));
        EXPECT_SAME(array_values(&dx), want, dx.count, iso_dtype_size(dtype));
        OK(iso_powc_gradient(t->stream, &x.view, &dy.view, &x.view, c, order));
        EXPECT_SAME(array_values(&x), want, dx.count, iso_dtype_size(dtype));
        test_free_all();
    }
}

TEST(powc_gradient_refuses_bad_arguments_and_writes_nothing)
{
    const array dx = dense_array(t, 1, (int64_t[]){3}, 0);
    const array x = dense_array(t, 1, (int64_t[]){3}, 0);
    const array longer = dense_array(t, 1, (int64_t[]){4}, 0);
    const array wide = dense_array_of(t, ISO_F64, 1, (int64_t[]){3}, 0);
    REFUSED(iso_powc_gradient(t->stream, &dx.view, &longer.view, &x.view, 2, 1), ISO_ERR_ARGUMENT,
            "dy has shape (4");
    REFUSED(iso_powc_gradient(t->stream, &dx.view, &wide.view, &x.view, 2, 1), ISO_ERR_DTYPE,
            "dy is float64");
    REFUSED(iso_powc_gradient(t->stream, &dx.view, &x.view, &x.view, 2, -1), ISO_ERR_ARGUMENT,
            "order is -1");
    expect_untouched(&dx);
}
