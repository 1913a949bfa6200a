/* The exponential in double-double, with a relative error under 2^-57.
 *
 * Method: x = k ln 2 + r with |r| <= ln(2) / 2, and e^r - 1 is a polynomial whose first two terms
 * are added exactly. The caller applies 2^k last, so only that step can leave float64's range. */
#pragma once

#include "math/coefficients.h"
#include "math/double_double.h"

/* value 2^k */
typedef struct vscaled {
    vdd value;
    vf64 k;
} vscaled;

ISO_MATH vscaled scaled_of(vdd value, vf64 k)
{
    const vscaled x = {value, k};
    return x;
}

/* Normalized. */
ISO_MATH vdd dd_unscaled(vscaled x) { return dd_scale(dd_normalized(x.value), x.k); }

/* e^r - 1, for a normalized r. The low part may reach a fortieth of the high one. */
ISO_MATH vdd dd_expm1_reduced(vdd r)
{
    const vf64 half = 0.5 * r.high;
    const vf64 high = v_fma(half, r.high, r.high);
    const vf64 low = v_fma(half, r.high, r.high - high) + v_fma(r.low, high, r.low);
    return dd_of(high, v_fma(r.high * r.high * r.high, POLYNOMIAL(exp_terms, r.high), low));
}

/* e^x = (1 + value) 2^k, for |x| <= 1400. */
ISO_MATH vscaled exp_excess(vdd x)
{
    const vf64 k = v_fma(x.high, F64_LOG2E, 0x1.8p52) - 0x1.8p52;
    const vdd r = dd_quick_sum(v_fma(k, -F64_LN2, x.high), v_fma(k, -F64_LN2_LOW, x.low));
    return scaled_of(dd_expm1_reduced(r), k);
}

ISO_MATH vdd dd_one_plus(vdd x) { return dd_quick_add(dd_from(v_splat_f64(1)), x); }

/* e^x, for any x whose low part is small. The value is normalized, and lies near 1. */
ISO_MATH vscaled exp_scaled(vdd x)
{
    const vscaled e = exp_excess(dd_of(v_clamp(x.high, -1000, 1000), x.low));
    return scaled_of(dd_normalized(dd_one_plus(e.value)), e.k);
}

/* This and the rest are normalized. */
ISO_MATH vdd dd_exp(vdd x)
{
    const vscaled e = exp_scaled(x);
    return dd_scale(e.value, e.k);
}

ISO_MATH vdd dd_exp2(vf64 x)
{
    x = v_clamp(x, -1100, 1100);
    const vf64 k = (x + 0x1.8p52) - 0x1.8p52;
    const vdd r = dd_times(DD_CONSTANT(LN2), x - k);
    return dd_unscaled(scaled_of(dd_one_plus(dd_expm1_reduced(r)), k));
}

/* (1 - 2^-k + excess) 2^k */
ISO_MATH vdd dd_expm1(vf64 x)
{
    const vscaled e = exp_excess(dd_from(v_clamp(x, -50, 1000)));
    const vdd base = dd_sum(v_splat_f64(1), -v_power_of_two(-v_at_most(e.k, 200)));
    return dd_with_sign(dd_unscaled(scaled_of(dd_quick_add(base, e.value), e.k)), x);
}
