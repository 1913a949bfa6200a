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
#define DEFINE_POWER(type, TYPE, FRACTION_BITS)                                                    \
    /* y log2 x, where x = 2^k (1 + m) */                                                          \
    ISO_MATH v##type power_log_##type(v##type m, v##type k, v##type y)                             \
    {                                                                                              \
        return y * v_fma(log_series_##type(power_ratio_##type(m)), TYPE##_LOG2E, k);               \
    }                                                                                              \
                                                                                                   \
    ISO_MATH v##type power_##type(v##type normal_x, v##type shift, v##type y)                      \
    {                                                                                              \
        v##type k;                                                                                 \
        const v##type m = v_split_exponent(normal_x, &k);                                          \
        const v##type t = power_log_##type(m, k + shift, y);                                       \
        return exp_of_##type(exponent_of_exp2_##type(v_clamp(t, -160, 160)), 0);                   \
    }                                                                                              \
                                                                                                   \
    /* The same, if the result is normal. It adds the square of its logarithm to *squares. */      \
    ISO_MATH v##type near_power_##type(v##type m, v##type k, v##type y, v##type *squares)          \
    {                                                                                              \
        const v##type t = power_log_##type(m, k, y);                                               \
        const exponent_##type e = exponent_of_exp2_##type(t);                                      \
        *squares = v_fma(t, t, *squares);                                                          \
        return v_float(v_bits(exp2_series_##type(e.f)) + (v_bits(e.rounded) << (FRACTION_BITS)));  \
    }

ISO_MATH vf32 power_ratio_f32(vf32 m) { return m * v_reciprocal_normal(m + 2); }

/* m / (m + 2), correctly rounded. The divisor has 25 bits, which keeps the quotient 2^-79 from a
 * tie. One step from the estimate comes within 2^-80. */
ISO_MATH vf64 power_ratio_f64(vf64 m)
{
#if defined(LANES_ESTIMATES) && LANES == 1
    const vf64 inverse = v_reciprocal_estimate(m + 2);
    return v_fma(v_fma(-(m * inverse), m + 2, m), inverse, m * inverse);
#else
    return m / (m + 2);
#endif
}

DEFINE_POWER(f32, F32, 23)
DEFINE_POWER(f64, F64, 52)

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

typedef struct power_squares {
    vf32 narrow;
    vf64 wide;
} power_squares;

/* For a normal x > 0. */
ISO_MATH vf32 near_power(iso_dtype precision, vf32 x, vf32 y, power_squares *squares)
{
    vf32 k;
    if (precision != ISO_F32) {
        const vf32 m = v_split_exponent(x, &k);
        return near_power_f32(m, k, y, &squares->narrow);
    }
    /* This splits where float64 lanes do. */
    const vu32 field = (v_bits(x) - (F32_ROOT_HALF & ~7U)) & ~F32_FRACTION;
    const vf32 m = v_float(v_bits(x) - field) - 1.0F;
    k = v_from_i32((vi32)field >> 23);
    vf64 parts[WIDE_PARTS];
    UNROLL
    for (int part = 0; part < WIDE_PARTS; part++)
        parts[part] =
            near_power_f64(widened(m, part), widened(k, part), widened(y, part), &squares->wide);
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

#if REAL_BITS == 32
/* A word of powers of x, from those of its size. */
ISO_MATH vf32 with_signs(iso_dtype dtype, vu32 x, vu32 y, vu32 of_size)
{
    vf32 values[2];
    UNROLL
    for (int second = 0; second <= iso_is_half(dtype); second++)
        values[second] = power_of_any(word_value(dtype, x, second), word_value(dtype, y, second),
                                      word_value(dtype, of_size, second));
    return dtype == ISO_F32 ? values[0] : v_float(half_pack_canonical(dtype, values[0], values[1]));
}

/* A short way for `count` words of x and of y, with few branches. It gives false unless all the
 * bases are normal, and the powers far from the ends of the lanes' range. */
ISO_MATH bool near_powers(iso_dtype dtype, int count, const vf32 *x, const vf32 *y, vf32 *powers)
{
    const uint32_t least = F32_FRACTION + 1;
    const uint32_t sign_bits = dtype == ISO_F32 ? F32_SIGN : F32_SIGN | F32_SIGN >> 16;
    vu32 rank = v_splat_u32(0);
    vu32 signs = v_splat_u32(0);
    UNROLL
    for (int i = 0; i < count * (1 + iso_is_half(dtype)); i++) {
        const vu32 word = v_bits(x[i % count]);
        signs |= word & sign_bits;
        rank = v_max(rank, v_bits(word_value(dtype, word & ~sign_bits, i >= count)) - least);
    }
    if (v_any(v_greater(rank, F32_EXPONENT - least - 1)))
        return false;
    power_squares squares = {v_splat_f32(0), v_splat_f64(0)};
    UNROLL
    for (int i = 0; i < count; i++) {
        vf32 values[2];
        UNROLL
        for (int second = 0; second <= iso_is_half(dtype); second++)
            values[second] = near_power(dtype, word_value(dtype, v_bits(x[i]) & ~sign_bits, second),
                                        word_value(dtype, v_bits(y[i]), second), &squares);
        powers[i] = dtype == ISO_F32 ? values[0] : v_float(half_pack(dtype, values[0], values[1]));
    }
    if (v_rare(v_greater(signs, 0))) {
        UNROLL
        for (int i = 0; i < count; i++)
            powers[i] = with_signs(dtype, v_bits(x[i]), v_bits(y[i]), v_bits(powers[i]));
    }
    if (dtype == ISO_F32)
        return !v_rare(v_greater(squares.wide, 1000 * 1000) | v_is_nan(squares.wide));
    return !v_rare(v_greater(squares.narrow, 125 * 125) | v_is_nan(squares.narrow));
}
#endif
