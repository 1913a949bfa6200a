/* x^y = 2^(y log2 |x|), under 1 ulp, with the special values of C's pow.
 *
 * 16-bit results are worked out in float32, float32 ones in float64, and float64 ones in
 * double-double. The error before the last rounding is under 1/16 ulp, or 1/4 ulp in float64. So a
 * result that the type can hold is exact. */
#pragma once

#include "math/exp.h"
#include "math/log.h"
#include "ops/elementwise/both_types.h"

/* power_of_size takes a finite x > 0, and a finite y. */
#if REAL_BITS == 32
#define DEFINE_POWER(f, F, OVER)                                                                   \
    ISO_MATH v##f power_##f(v##f normal_x, v##f shift, v##f y)                                     \
    {                                                                                              \
        v##f k;                                                                                    \
        const v##f m = v_split_exponent(normal_x, &k);                                             \
        const v##f t = y * v_fma(log_series_##f(OVER(m, m + 2)), F##_LOG2E, k + shift);            \
        return exp_of_##f(exponent_of_exp2_##f(v_clamp(t, -160, 160)), 0);                         \
    }

#define TIMES_RECIPROCAL(a, b) ((a)*v_reciprocal_normal(b))
#define QUOTIENT(a, b) ((a) / (b))

DEFINE_POWER(f32, F32, TIMES_RECIPROCAL)
DEFINE_POWER(f64, F64, QUOTIENT)

ISO_MATH vf32 power_of_size(iso_dtype precision, vf32 x, vf32 y)
{
    if (precision != ISO_F32) {
        const vmask small = v_less(x, 0x1p-126F);
        return power_f32(v_select(small, x * 0x1p24F, x), v_select(small, v_splat_f32(-24), 0), y);
    }
    vf64 parts[WIDE_PARTS];
    UNROLL
    for (int part = 0; part < WIDE_PARTS; part++)
        parts[part] = power_f64(v_widen(x, part), v_splat_f64(-0.0), v_widen(y, part));
    return v_narrow(parts);
}
#else
ISO_MATH vf64 power_of_size(iso_dtype precision, vf64 x, vf64 y)
{
    (void)precision;
    vf64 k;
    const vdd m = log_split(x, &k);
    const vdd t = dd_times(dd_log_of(k, m, true), y);
    return dd_exp(dd_of(t.high, v_select(v_less(v_abs(t.high), 1000), t.low, 0))).high;
}
#endif

/* What is left when the nearest integer is taken from a >= 0. */
ISO_MATH vreal off_integer(vreal a)
{
    const real all_whole = REAL_ROUNDER / (real)1.5;
    return v_select(v_less(a, all_whole), a - ((a + all_whole) - all_whole), 0);
}

/* Where x is not positive and finite. */
ISO_MATH vreal power_of_any(vreal x, vreal y, vreal of_size)
{
    const vreal infinity = v_float(v_uint(REAL(EXPONENT)));
    const vreal size = v_abs(x);
    vreal result = v_select(v_is_zero(x), v_select(v_less(y, 0), infinity, 0), of_size);
    result = v_select(v_less(size, infinity), result, v_select(v_less(y, 0), v_real(0), size));

    const vreal of_whole =
        v_select(v_is_zero(off_integer(v_abs(y) * (real)0.5)), result, v_times_sign(result, x));
    const vreal nan = v_float(v_uint(REAL(NAN)));
    result = v_select(v_less(x, 0) & v_less(size, infinity), nan, result);
    result = v_select(v_is_zero(off_integer(v_abs(y))), of_whole, result);
    result = v_select(v_is_nan(x) | v_is_nan(y), nan, result);
    return v_select(v_is_zero(y), v_real(1), result);
}

/* An exponent past 2^70 takes any base but 1 out of range. */
ISO_MATH vreal power_formula(iso_dtype precision, vreal x, vreal y)
{
    y = v_select(v_differ(x, 1), v_clamp(y, -0x1p70F, 0x1p70F), 0);
    const vreal of_size = power_of_size(precision, v_abs(x), y);
    if (v_rare(v_greater(v_bits(x) - 1, REAL(EXPONENT) - 2)))
        return power_of_any(x, y, of_size);
    return of_size;
}
