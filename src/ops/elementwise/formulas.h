/* A formula for each function of ISO_FORMULAS, on the lanes of one float type (see math/real.h).
 *
 * The result will be rounded to `precision`. That is the lanes' own dtype, or a 16-bit one if all
 * inputs came from it. Any NaN will be made the positive quiet one. */
#pragma once

#include "ops/elementwise/gradients.h"
#include "ops/elementwise/power.h"

/* float32 has more than twice the digits of a 16-bit type, so rounding these again does no harm. */
ISO_MATH vreal add_formula(iso_dtype precision, vreal a, vreal b)
{
    (void)precision;
    return a + b;
}

ISO_MATH vreal subtract_formula(iso_dtype precision, vreal a, vreal b)
{
    (void)precision;
    return a - b;
}

ISO_MATH vreal multiply_formula(iso_dtype precision, vreal a, vreal b)
{
    (void)precision;
    return a * b;
}

ISO_MATH vreal divide_formula(iso_dtype precision, vreal a, vreal b)
{
    (void)precision;
    return a / b;
}

ISO_MATH vreal sqrt_formula(iso_dtype precision, vreal x)
{
    (void)precision;
    return v_sqrt(x);
}

ISO_MATH vreal reciprocal_formula(iso_dtype precision, vreal x)
{
    (void)precision;
    return 1 / x;
}

/* For 16 bits, an inexact sum is rounded to odd, so that it cannot land on a tie. The product is
 * exact unless it leaves float32's range, and then no inexact sum is near a tie. */
ISO_MATH vreal fma_formula(iso_dtype precision, vreal a, vreal b, vreal c)
{
    const vreal sum = v_fma(a, b, c);
    if (REAL_BITS == 64 || precision == ISO_F32)
        return sum;
    const vreal from_c = sum - a * b;
    const vreal outward = v_times_sign((a * b - (sum - from_c)) + (c - from_c), sum);
    const vuint cut = v_select(v_less(outward, 0), v_bits(sum) - 1, v_bits(sum));
    return v_float(v_select(v_greater(v_abs(outward), 0), cut | 1, cut));
}

/* The two orders differ only for zeros and NaN. Joining their bits gives -0, or a NaN. */
ISO_MATH vreal minimum_formula(iso_dtype precision, vreal a, vreal b)
{
    (void)precision;
    return v_float(v_bits(v_min(a, b)) | v_bits(v_min(b, a)));
}

ISO_MATH vreal maximum_formula(iso_dtype precision, vreal a, vreal b)
{
    return -minimum_formula(precision, -a, -b);
}
