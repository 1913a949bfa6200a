/* The cuts of a truncated normal, for a set of one lane. They decide result bits, so no math
 * library takes part. The normal CDF's errors are a few units in the last place. */
#pragma once

#include "math/scale.h"
#include "ops/random/formulas/gauss.h"
#include "ops/random/plan.h"

ISO_MATH double logarithm(double x) { return -0.5 * minus_two_log_f64(x, 0, 0); }

/* e^x for x <= 0: Taylor's series, after taking out a multiple of ln 2. */
ISO_MATH double decay(double x)
{
    if (x < -700)
        return 0;
    const double k = (x * 0x1.71547652b82fep0 + 0x1.8p52) - 0x1.8p52;
    const double r = v_fma(k, -0x1.abc9e3b39803fp-56, v_fma(k, -0x1.62e42fefa39efp-1, x));
    double sum = 1;
    NO_UNROLL
    for (int n = 14; n > 0; n--)
        sum = 1 + sum * (r / n);
    return sum * v_power_of_two(k);
}

/* Q(x) exp(x^2 / 2) for x >= 0, where Q is the mass above x. */
ISO_MATH double scaled_tail(double x)
{
    return POLYNOMIAL(mills_terms_f64, (x - 5) / (x + 5)) / (x + 5);
}

ISO_MATH_COLD double upper_mass(double x) { return scaled_tail(x) * decay(-0.5 * x * x); }

/* ln Q(x), for |x| <= 2^30. Near 0 its error is absolute. */
ISO_MATH_COLD double log_upper_mass(double x)
{
    const double log = logarithm(x < 0 ? 1 - upper_mass(-x) : scaled_tail(x));
    return x < 0 ? log : v_fma(-0.5 * x, x, log);
}

/* erf(x / sqrt(2)), which is 1 - 2 Q(x). */
ISO_MATH_COLD double central_mass(double x)
{
    if (v_abs(x) >= 1)
        return v_copy_sign(1 - 2 * upper_mass(v_abs(x)), x);
    double sum = 1; /* of x^2n / (1 * 3 * ... * (2n + 1)) */
    NO_UNROLL
    for (int n = 16; n > 0; n--)
        sum = 1 + sum * (x * x / (2 * n + 1));
    return 0x1.9884533d43651p-1 * x * sum * decay(-0.5 * x * x); /* sqrt(2 / pi) */
}

/* line[0] + word * line[1] runs from `from` to `to`, half a step inside each. */
ISO_MATH void set_line(double *line, iso_dtype dtype, double from, double to)
{
    line[1] = (to - from) * (dtype == ISO_F64 ? 0x1p-64 : 0x1p-32);
    line[0] = from + 0.5 * line[1];
}

/* Sets what philox_truncated in floats.h takes, for the cuts a < b. It may shrink the scale. */
ISO_MATH void set_cuts(double *p, iso_dtype dtype, double a, double b)
{
    /* So far out, every value rounds to the cut, which the bounds then supply. */
    a = v_clamp(a, -0x1p30, 0x1p30);
    b = v_clamp(b, -0x1p30, 0x1p30);
    /* So near 0 the density is flat, and the steps would underflow. The cuts grow to 2^-40. */
    const double size = v_max(v_abs(a), v_abs(b));
    if (size < 0x1p-40) {
        const double unit = v_float(v_bits(size * 0x1p80) & F64_EXPONENT) * 0x1p-40;
        a /= unit;
        b /= unit;
        p[REAL_SCALE] *= unit;
    }
    const double below_b = log_upper_mass(-b);
    const double above_a = log_upper_mass(a);
    set_line(p + REAL_BELOW, dtype, decay(v_min(log_upper_mass(-a) - below_b, 0)), 1);
    set_line(p + REAL_ABOVE, dtype, decay(v_min(log_upper_mass(b) - above_a, 0)), 1);
    set_line(p + REAL_ERF, dtype, central_mass(a), central_mass(b));
    p[REAL_LOG] = -2 * (below_b + above_a + 0x1.62e42fefa39efp0);
}
