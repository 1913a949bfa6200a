/* Double-double arithmetic: a number is the sum of two float64, which gives it about 100 bits. */
#pragma once

#include "math/polynomial.h"
#include "math/scale.h"

/* It is normalized if `high` is the sum, rounded. Only the functions that say so give that. */
typedef struct vdd {
    vf64 high, low;
} vdd;

ISO_MATH vdd dd_of(vf64 high, vf64 low)
{
    const vdd x = {high, low};
    return x;
}

/* Adding -0 changes nothing, so the compiler leaves it out. */
ISO_MATH vdd dd_from(vf64 x) { return dd_of(x, v_splat_f64(-0.0)); }
ISO_MATH vdd dd_constant(double high, double low)
{
    return dd_of(v_splat_f64(high), v_splat_f64(low));
}
#define DD_CONSTANT(name) dd_constant(F64_##name, F64_##name##_LOW)

/* These three are exact and normalized. For the first, a is zero or at least b's size. */
ISO_MATH vdd dd_quick_sum(vf64 a, vf64 b) { return dd_of(a + b, b - (a + b - a)); }

ISO_MATH vdd dd_sum(vf64 a, vf64 b)
{
    const vf64 sum = a + b;
    const vf64 from_b = sum - a;
    return dd_of(sum, (a - (sum - from_b)) + (b - from_b));
}

ISO_MATH vdd dd_product(vf64 a, vf64 b) { return dd_of(a * b, v_fma(a, b, -(a * b))); }
ISO_MATH vdd dd_normalized(vdd x) { return dd_quick_sum(x.high, x.low); }
ISO_MATH vdd dd_plus_low(vdd x, vf64 more) { return dd_of(x.high, x.low + more); }
ISO_MATH vdd dd_add(vdd a, vdd b) { return dd_plus_low(dd_sum(a.high, b.high), a.low + b.low); }

ISO_MATH vdd dd_quick_add(vdd a, vdd b)
{
    return dd_plus_low(dd_quick_sum(a.high, b.high), a.low + b.low);
}

ISO_MATH vdd dd_times(vdd a, vf64 b)
{
    const vdd product = dd_product(a.high, b);
    return dd_of(product.high, v_fma(a.low, b, product.low));
}

ISO_MATH vdd dd_multiply(vdd a, vdd b)
{
    const vdd product = dd_times(a, b.high);
    return dd_of(product.high, v_fma(a.high, b.low, product.low));
}

ISO_MATH vdd dd_divide(vdd a, vdd b)
{
    const vf64 inverse = 1 / b.high;
    const vf64 quotient = a.high * inverse;
    const vf64 remainder = v_fma(-quotient, b.high, a.high) + a.low;
    return dd_of(quotient, v_fma(-quotient, b.low, remainder) * inverse);
}

/* The factor is a power of two, or minus one. */
ISO_MATH vdd dd_times_exactly(vdd x, double factor)
{
    return dd_of(x.high * factor, x.low * factor);
}

ISO_MATH vdd dd_scale(vdd x, vf64 k) { return dd_of(v_scale(x.high, k), v_scale(x.low, k)); }

ISO_MATH vdd dd_times_sign(vdd x, vf64 sign)
{
    return dd_of(v_times_sign(x.high, sign), v_times_sign(x.low, sign));
}

/* Gives a zero the sign that x has already if it is not zero. */
ISO_MATH vdd dd_with_sign(vdd x, vf64 sign) { return dd_of(v_copy_sign(x.high, sign), x.low); }

ISO_MATH vdd dd_select(vmask64 mask, vdd a, vdd b)
{
    return dd_of(v_select(mask, a.high, b.high), v_select(mask, a.low, b.low));
}

/* A polynomial whose first `lead` terms have low parts, and are added in double-double. If
 * `falling`, each of those outweighs all that follow it. */
ISO_MATH vdd dd_polynomial(vdd x, const double *terms, int count, const double *lows, int lead,
                           bool falling)
{
    vdd sum = dd_from(v_polynomial(x.high, terms + lead, count - lead));
    UNROLL
    for (int i = lead - 1; i >= 0; i--) {
        const vdd term = dd_constant(terms[i], lows[i]);
        sum = i == lead - 1 ? dd_times(x, sum.high) : dd_multiply(sum, x);
        sum = falling ? dd_quick_add(term, sum) : dd_add(term, sum);
    }
    return sum;
}

#define TERM_COUNT(terms) (int)(sizeof(terms) / sizeof *(terms))
#define DD_POLYNOMIAL(terms, x, falling)                                                           \
    dd_polynomial(x, terms, TERM_COUNT(terms), lows_##terms, TERM_COUNT(lows_##terms), falling)
