/* The logarithm in double-double.
 *
 * Method: x = 2^k (1 + m) with 1 + m between sqrt(1/2) and sqrt(2). With s = m / (1 + m / 2),
 * ln(1 + m) = s + s^3 / 12 + s^5 / 80 + ...
 *
 * Error: under 2^-57, relative. If `fine`, s^3 is kept in double-double too, for 2^-66. */
#pragma once

#include "math/coefficients.h"
#include "math/double_double.h"

/* ln(1 + m). The low part may reach a hundredth of the high one, unless `fine`. */
ISO_MATH vdd dd_log1p_reduced(vdd m, bool fine)
{
    const vdd s = dd_divide(m, dd_quick_add(dd_from(v_splat_f64(1)), dd_times_exactly(m, 0.5)));
    if (fine) {
        const vdd z = dd_multiply(s, s);
        return dd_quick_add(s, dd_multiply(dd_multiply(z, s), DD_POLYNOMIAL(log_terms, z, true)));
    }
    const vf64 z = s.high * s.high;
    const vf64 low = v_fma(0.25 * z, s.low, s.low);
    return dd_of(s.high, v_fma(z * s.high, POLYNOMIAL(log_terms, z), low));
}

/* k ln 2 + ln(1 + m), normalized. */
ISO_MATH vdd dd_log_of(vf64 k, vdd m, bool fine)
{
    return dd_normalized(dd_quick_add(dd_times(DD_CONSTANT(LN2), k), dd_log1p_reduced(m, fine)));
}

/* As v_split_exponent, for a subnormal x too. */
ISO_MATH vdd log_split(vf64 x, vf64 *k)
{
    const vmask64 small = v_less(x, 0x1p-1022);
    const vf64 m = v_split_exponent(v_select(small, x * 0x1p54, x), k);
    *k = v_select(small, *k - 54, *k);
    return dd_from(m);
}

/* A logarithm of x, given what the formula made of it. */
ISO_MATH vdd log_or_special(vf64 x, vdd log)
{
    const vmask64 special = v_greater(v_bits(x) - 1, F64_EXPONENT - 2);
    if (!v_rare(special))
        return log;
    const vf64 infinity = v_float(v_splat_u64(F64_EXPONENT));
    const vf64 result = v_select(v_less(x, 0), v_float(v_splat_u64(F64_NAN)), x);
    return dd_select(special, dd_from(v_select(v_is_zero(x), -infinity, result)), log);
}

/* These are normalized. */
ISO_MATH vdd dd_log(vf64 x)
{
    vf64 k;
    const vdd m = log_split(x, &k);
    return log_or_special(x, dd_log_of(k, m, false));
}

ISO_MATH vdd dd_log2(vf64 x)
{
    vf64 k;
    const vdd ln = dd_normalized(dd_log1p_reduced(log_split(x, &k), false));
    const vdd log = dd_quick_add(dd_from(k), dd_multiply(ln, DD_CONSTANT(LOG2E)));
    return log_or_special(x, dd_normalized(log));
}

ISO_MATH vdd dd_log1p(vf64 x)
{
    const vdd sum = dd_sum(v_splat_f64(1), x);
    vf64 k;
    const vf64 m = v_split_exponent(sum.high, &k);
    const vdd exact = dd_quick_sum(m, sum.low * v_power_of_two(-v_at_most(k, 200)));
    return log_or_special(sum.high, dd_with_sign(dd_log_of(k, exact, false), x));
}
