/* The error function and the normal distribution's tail in double-double, with a relative error
 * under 2^-56. */
#pragma once

#include "math/exp.h"

/* Phi(-a) e^(a^2 / 2) for a from 0 to 40. Times a + 4, it is smooth in (a - 4) / (a + 4). */
ISO_MATH vdd normal_tail_ratio(vdd a)
{
    const vdd one = dd_from(v_splat_f64(1));
    const vdd inverse = dd_divide(one, dd_add(a, dd_from(v_splat_f64(4))));
    const vdd t = dd_normalized(dd_add(one, dd_times_exactly(inverse, -8)));
    return dd_multiply(DD_POLYNOMIAL(tail_terms, t, false), inverse);
}

/* Phi(-a) for a from 0 to 40. */
ISO_MATH vscaled normal_tail(vdd a)
{
    const vscaled e = exp_scaled(dd_times_exactly(dd_multiply(a, a), -0.5));
    return scaled_of(dd_multiply(e.value, normal_tail_ratio(a)), e.k);
}

/* Normalized. A tiny x is lifted, so that the low part of its product stays in range. */
ISO_MATH vdd dd_erf(vf64 x)
{
    const vf64 a = v_cap(v_abs(x), 7);
    const vdd lifted = dd_times(DD_POLYNOMIAL(erf_terms, dd_product(a, a), true), a * 0x1p200);
    vdd y = dd_times_exactly(dd_normalized(lifted), 0x1p-200);
    const vmask64 far = v_greater(a, 1);
    if (v_any(far)) {
        const vdd tail = dd_unscaled(normal_tail(dd_times(DD_CONSTANT(SQRT2), a)));
        y = dd_select(far, dd_normalized(dd_one_plus(dd_times_exactly(tail, -2))), y);
    }
    return dd_times_sign(y, x);
}
