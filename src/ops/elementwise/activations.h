/* The activations in float32 alone, under 2 ulp for every input.
 *
 * Each is a decaying exponential times a quotient. The quotient is kept to twice float32's
 * precision, so the exponential's error and the last rounding are nearly all that is left.
 *
 * The includer defines REAL_BITS as 32. */
#pragma once

#include "ops/elementwise/both_types.h"

/* e^-(a + rest), lifted. */
ISO_MATH vf32 decay(vf32 a, vf32 rest)
{
    return exp_of_f32(exponent_of_exp_f32(-a, -rest), TAIL_LIFT);
}

/* a / (b + b_low) = the result + *low */
ISO_MATH vf32 long_quotient(vf32 a, vf32 b, vf32 b_low, vf32 *low)
{
    const vf32 inverse = v_reciprocal_normal(b);
    const vf32 quotient = a * inverse;
    *low = v_fma(-quotient, b_low, v_fma(-quotient, b, a)) * inverse;
    return quotient;
}

/* a / (whole + e), for an e from 0 to 1. */
ISO_MATH vf32 over_sum(vf32 a, float whole, vf32 e, vf32 *low)
{
    return long_quotient(a, whole + e, (whole - (whole + e)) + e, low);
}

/* a sigmoid(-u), lifted. */
ISO_MATH vf32 logistic_tail_times(vf32 a, vf32 u, vf32 u_rest)
{
    const vf32 lifted = decay(u, u_rest);
    vf32 low;
    const vf32 high = over_sum(a, 1, lifted * TAIL_DROP, &low);
    return v_fma(high, lifted, low * lifted);
}

ISO_MATH vf32 sigmoid_formula(iso_dtype precision, vf32 x)
{
    (void)precision;
    const vf32 e = decay(v_cap(v_abs(x), 120), v_splat_f32(0)) * TAIL_DROP;
    vf32 low;
    const vf32 high = over_sum(v_splat_f32(1), 1, e, &low);
    const vf32 top = v_select(v_less(x, 0), e, 1);
    return v_fma(high, top, low * top);
}

ISO_MATH vf32 silu_formula(iso_dtype precision, vf32 x)
{
    (void)precision;
    const vf32 a = v_cap(v_abs(x), 120);
    return gated_by_tail_f32(x, logistic_tail_times(a, a, v_splat_f32(0)));
}

ISO_MATH vf32 gelu_tanh_formula(iso_dtype precision, vf32 x)
{
    (void)precision;
    const vf32 a = v_cap(v_abs(x), 11.25F);
    vf32 rest;
    const vf32 u = gelu_tanh_logit_f32(a, false, &rest);
    return gated_by_tail_f32(x, logistic_tail_times(a, u, rest));
}

/* max(x, 0) + 2 atanh(s), where s = e^-a / (2 + e^-a). */
ISO_MATH vf32 softplus_formula(iso_dtype precision, vf32 x)
{
    (void)precision;
    const vf32 twice = 2 * decay(v_cap(v_abs(x), 120), v_splat_f32(0));
    vf32 low;
    const vf32 high = over_sum(twice, 2, twice * (TAIL_DROP / 2), &low);
    const vf32 s = high * (TAIL_DROP / 2);
    const vf32 tail = high + v_fma(0.5F * high * (s * s), POLYNOMIAL(softplus_terms, s * s), low);
    return v_fma(tail, TAIL_DROP, v_at_least(x, 0));
}

/* Phi(-a) = e^(-a^2 / 2) / (2 + (2.5 - w) a). The rational function w counts for under a fifth of
 * the divisor, and so do its errors. */
ISO_MATH vf32 gelu_formula(iso_dtype precision, vf32 x)
{
    (void)precision;
    const vf32 a = v_cap(v_abs(x), 15);
    const vf32 w_above = -POLYNOMIAL(hazard_terms_f32, a);
    const vf32 w_inverse = v_reciprocal_normal(POLYNOMIAL(below_hazard_terms_f32, a));
    const vf32 slope = v_fma(w_above, w_inverse, 2.5F);
    const vf32 divisor = v_fma(a, slope, 2);
    const vf32 slope_low = v_fma(w_above, w_inverse, 2.5F - slope);
    vf32 low;
    const vf32 high =
        long_quotient(a, divisor, v_fma(a, slope_low, v_fma(a, slope, 2 - divisor)), &low);

    const vf32 half = -0.5F * a;
    const exponent_f32 e = exponent_of_exp_f32(half * a, v_fma(half, a, -(half * a)));
    const vf32 series = POLYNOMIAL(exp2_estimate_terms_f32, e.f);
    const vf32 power = v_fma(series, e.f, 1);
    low = v_fma(high, v_fma(series, e.f, 1 - power), low * power);
    return gated_by_tail_f32(x, scaled_by_f32(v_fma(high, power, low), e, TAIL_LIFT));
}
