/* Quick estimates of the rounded functions. Included once for each float type, after series.h.
 *
 * Each takes float32 lanes, and gives the estimates for one part of them. In float64 the relative
 * error is under 2^-36. In float32 x has 16 bits, and the error is under 9 * 2^-24, or 9 ulp for a
 * subnormal. Where the true result rounds to a limit such as 0 or 1, the estimate need only do the
 * same. It may always give NaN, which hands x to the accurate formula. */
#include "math/estimate.h"

/* e^(x + rest) 2^lift, as exp_of. With a lift, x <= 0. */
ISO_MATH vreal R(lifted_exp)(vreal x, vreal rest, int lift)
{
#if REAL_BITS == 32 && defined(LANES_EXP2_ESTIMATE)
    /* Between 256 and 512, t is rounded so coarsely that it stays exact with the lift and without.
     */
    const float moved = v_fma(x, F32_LOG2E, 512);
    const float t = lift ? moved - 512 : x * F32_LOG2E;
    const float left = v_fma(t, -F32_LN2, x) + rest;
    const float e = v_exp2_estimate(lift ? t + (float)lift : t, lift);
    return lift ? v_fma(e, left, e) : e * (1 + left);
#else
    return R(exp_of)(R(exponent_of_exp)(x, rest), lift);
#endif
}

/* Steps that are exact in float32 come before this, since they are cheaper there. */
ISO_MATH vreal R(part_of)(vf32 x, int part)
{
#if REAL_BITS == 64
    return widened(x, part);
#else
    (void)part;
    return x;
#endif
}

ISO_MATH vreal R(rsqrt_estimate)(vf32 x, int part) { return v_rsqrt_estimate(R(part_of)(x, part)); }

ISO_MATH vreal R(exp_estimate)(vf32 x, int part)
{
    return R(lifted_exp)(R(part_of)(v_clamp(x, -120, 120), part), -v_real(0), 0);
}

ISO_MATH vreal R(exp2_estimate)(vf32 x, int part)
{
#if REAL_BITS == 32 && defined(LANES_EXP2_ESTIMATE)
    return v_exp2_estimate(R(part_of)(x, part), false);
#else
    return R(exp_of)(R(exponent_of_exp2)(R(part_of)(v_clamp(x, -160, 160), part)), 0);
#endif
}

/* In float32, half the scale stays in range when k is 128. */
ISO_MATH vreal R(expm1_estimate)(vf32 given, int part)
{
    const vreal x = R(part_of)(v_clamp(given, -20, 89), part);
    const R(exponent) e = R(exponent_of_exp)(x, -v_real(0));
    const vreal excess = POLYNOMIAL(R(exp2_estimate_terms), e.f) * e.f;
    const real unit = REAL_BITS == 32 ? 0.5F : 1;
    const vreal scale = v_float((v_bits(e.rounded) << (REAL_DIGITS - 1)) + v_bits(v_real(unit)));
    return v_copy_sign(v_fma(excess, scale, scale - unit) * (1 / unit), x);
}

ISO_MATH vreal R(log1p_reduced)(vreal m) { return R(log_series)(m * v_reciprocal_estimate(m + 2)); }

/* y, if x is positive, normal and under 2^124. Otherwise NaN. */
ISO_MATH vreal R(if_ordinary)(vf32 x, vf32 y, int part)
{
    const vmask ordinary = v_less(v_bits(x) - (1U << 23), 250U << 23);
    return R(part_of)(v_select(ordinary, y, f32_constant(F32_NAN)), part);
}

/* ln x - k ln 2 */
ISO_MATH vreal R(log_rest)(vf32 x, int part, vreal *k)
{
    vf32 exponent;
    const vf32 m = v_split_exponent(x, &exponent);
    *k = R(if_ordinary)(x, exponent, part);
    return R(log1p_reduced)(R(part_of)(m, part));
}

ISO_MATH vreal R(log_estimate)(vf32 x, int part)
{
    vreal k;
    const vreal rest = R(log_rest)(x, part, &k);
    return v_fma(k, REAL(LN2), rest);
}

ISO_MATH vreal R(log2_estimate)(vf32 x, int part)
{
    vreal k;
    const vreal rest = R(log_rest)(x, part, &k);
    return v_fma(rest, REAL(LOG2E), k);
}

/* 1 + x has lost digits, so it gives only k. ln((1 + x) / 2^k) = 2 atanh(s). */
ISO_MATH vreal R(log1p_estimate)(vf32 given, int part)
{
    vf32 exponent;
    v_split_exponent(given + 1, &exponent);
    const vreal x = R(part_of)(given, part);
    const vreal k = R(if_ordinary)(given + 1, exponent, part);
    const vreal power = v_power_of_two(k);
    const vreal above = x - (power - 1);
    const vreal s = above * v_reciprocal_estimate(v_fma(power, 2, above));
    return v_copy_sign(v_fma(k, REAL(LN2), R(log_series)(s)), x);
}

/* x, or NaN if the parts of pi are too few for it. */
ISO_MATH vreal R(angle)(vf32 x, int part)
{
    const vmask in_reach = v_less(v_abs(x), REAL_BITS == 32 ? 0x1p16F : 0x1p36F);
    return R(part_of)(v_select(in_reach, x, f32_constant(F32_NAN)), part);
}

/* sin(a - k pi), where k is a multiple of 1/2. */
ISO_MATH vreal R(sin_reduced)(vreal a, vreal k)
{
    vreal r = v_fma(k, -REAL(PI_LOW), v_fma(k, -REAL(PI), a));
    if (REAL_BITS == 32)
        r = v_fma(k, -REAL(PI_LOWEST), r);
    return r * POLYNOMIAL(R(sin_estimate_terms), r * r);
}

ISO_MATH vreal R(sin_estimate)(vf32 given, int part)
{
    const vreal x = R(angle)(given, part);
    const vreal rounded = v_fma(v_abs(x), REAL(INVERSE_PI), REAL_ROUNDER);
    const vreal y = R(sin_reduced)(v_abs(x), rounded - REAL_ROUNDER);
    return v_times_sign(y, v_float(v_bits(x) ^ v_bits(rounded) << (REAL_BITS - 1)));
}

ISO_MATH vreal R(cos_estimate)(vf32 x, int part)
{
    const vreal a = R(angle)(v_abs(x), part);
    const vreal rounded = v_fma(a, REAL(INVERSE_PI), 0.5F) + REAL_ROUNDER;
    const vreal y = R(sin_reduced)(a, rounded - REAL_ROUNDER - (real)0.5);
    return v_float(v_bits(y) ^ v_bits(rounded) << (REAL_BITS - 1));
}

ISO_MATH vreal R(tanh_estimate)(vf32 given, int part)
{
    const float top = REAL_BITS == 32 ? 5 : 9.125F;
    const vreal x = R(part_of)(v_clamp(given, -top, top), part);
    return x * RATIONAL(tanh_estimate_terms, x * x, v_reciprocal_estimate);
}

ISO_MATH vreal R(erf_estimate)(vf32 given, int part)
{
    const float top = REAL_BITS == 32 ? 3 : 3.9296875F;
    const vreal x = R(part_of)(v_clamp(given, -top, top), part);
    return x * RATIONAL(erf_estimate_terms, x * x, v_reciprocal_estimate);
}

ISO_MATH vreal R(size_up_to)(vf32 x, float top, int part)
{
    return R(part_of)(v_cap(v_abs(x), top), part);
}

ISO_MATH vreal R(decay_estimate)(vreal a) { return R(lifted_exp)(-a, -v_real(0), TAIL_LIFT); }

/* sigmoid(-a), lifted, given e^-a, lifted. */
ISO_MATH vreal R(logistic_tail)(vreal e)
{
    return e * v_reciprocal_estimate(v_fma(e, TAIL_DROP, 1));
}

ISO_MATH vreal R(sigmoid_estimate)(vf32 x, int part)
{
    const vreal e = R(decay_estimate)(R(size_up_to)(x, 120, part)) * TAIL_DROP;
    return v_select(v_less(R(part_of)(x, part), 0), e, 1) * v_reciprocal_estimate(e + 1);
}

ISO_MATH vreal R(silu_estimate)(vf32 x, int part)
{
    const vreal a = R(size_up_to)(x, 120, part);
    return R(gated_by_tail)(R(part_of)(x, part), a * R(logistic_tail)(R(decay_estimate)(a)));
}

/* max(x, 0) + 2 atanh(s), where s = e^-a / (2 + e^-a). */
ISO_MATH vreal R(softplus_estimate)(vf32 x, int part)
{
    const vreal e = R(decay_estimate)(R(size_up_to)(x, 120, part)) * TAIL_DROP;
    const vreal inverse = v_reciprocal_estimate(e + 2);
    const vreal s = e * inverse;
    const vreal factor = inverse * POLYNOMIAL(R(softplus_estimate_terms), s * s);
    return v_fma(e, factor, R(part_of)(v_at_least(x, 0), part));
}

/* a^2 is exact. */
ISO_MATH vreal R(gelu_estimate)(vf32 x, int part)
{
    const vreal a = R(size_up_to)(x, 15, part);
    const vreal ratio = RATIONAL(tail_estimate_terms, a, v_reciprocal_estimate);
    const vreal tail = R(decay_estimate)((real)0.5 * a * a) * ratio;
    return R(gated_by_tail)(R(part_of)(x, part), a * tail);
}

ISO_MATH vreal R(gelu_tanh_estimate)(vf32 x, int part)
{
    const vreal a = R(size_up_to)(x, 11.25F, part);
    vreal rest;
    const vreal logit = R(gelu_tanh_logit)(a, true, &rest);
    const vreal tail = R(logistic_tail)(R(lifted_exp)(-logit, -rest, TAIL_LIFT));
    return R(gated_by_tail)(R(part_of)(x, part), a * tail);
}
