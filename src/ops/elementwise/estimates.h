/* Quick estimates of the rounded functions. Included once for each float type, after series.h.
 *
 * In float64 lanes x is a float32, and the relative error is under 2^-36. In float32 lanes x has 16
 * bits, and the error is under 12 ulp and under 12 * 2^-24. Where the true result rounds to a limit
 * such as 0 or 1, the estimate need only do the same. It may always give NaN, which hands x to the
 * accurate formula. */
#include "math/estimate.h"

#define UNKNOWN v_float(v_uint(REAL(NAN)))

/* e^(x + rest) 2^lift, as exp_of. */
ISO_MATH vreal R(lifted_exp)(vreal x, vreal rest, int lift)
{
#if REAL_BITS == 32 && defined(LANES_EXP2_ESTIMATE)
    const float t = lift ? v_fma(x, F32_LOG2E, (float)lift) : x * F32_LOG2E;
    const float left = v_fma(t - (float)lift, -F32_LN2, x) + rest;
    const float e = v_exp2_estimate(t, lift);
    return lift ? v_fma(e, left, e) : e * (1 + left);
#else
    return R(exp_of)(R(exponent_of_exp)(x, rest), lift);
#endif
}

ISO_MATH vreal R(decay)(vreal a) { return R(lifted_exp)(-a, -v_real(0), TAIL_LIFT); }

ISO_MATH vreal R(rsqrt_estimate)(vreal x) { return v_rsqrt_estimate(x); }
ISO_MATH vreal R(exp_estimate)(vreal x)
{
    return R(lifted_exp)(v_clamp(x, -120, 120), -v_real(0), 0);
}

ISO_MATH vreal R(exp2_estimate)(vreal x)
{
#if REAL_BITS == 32 && defined(LANES_EXP2_ESTIMATE)
    return v_exp2_estimate(x, false);
#else
    return R(exp_of)(R(exponent_of_exp2)(v_clamp(x, -160, 160)), 0);
#endif
}

/* Half the scale stays in range when k is 128. */
ISO_MATH vreal R(expm1_estimate)(vreal x)
{
    const R(exponent) e = R(exponent_of_exp)(v_clamp(x, -20, (real)89.0), -v_real(0));
    const vreal series = POLYNOMIAL(R(exp2_estimate_terms), e.f);
    if (REAL_BITS == 64) {
        const vreal scale = v_power_of_two(e.k);
        return v_copy_sign(v_fma(series * e.f, scale, scale - 1), x);
    }
    const vreal half = v_power_of_two(e.k - 1);
    return v_copy_sign(2 * v_fma(series * e.f, half, half - (real)0.5), x);
}

ISO_MATH vreal R(log1p_reduced)(vreal m) { return R(log_series)(m * v_reciprocal_estimate(m + 2)); }

/* y, if x is positive, normal and under half the largest float. */
ISO_MATH vreal R(if_ordinary)(vreal x, vreal y)
{
    const vuint least = v_uint(REAL(FRACTION) + 1);
    return v_select(v_less(v_bits(x) - least, REAL(EXPONENT) - 3 * least), y, UNKNOWN);
}

ISO_MATH vreal R(log_estimate)(vreal x)
{
    vreal k;
    const vreal log = R(log1p_reduced)(v_split_exponent(x, &k));
    return R(if_ordinary)(x, v_fma(k, REAL(LN2), log));
}

ISO_MATH vreal R(log2_estimate)(vreal x)
{
    vreal k;
    const vreal log = R(log1p_reduced)(v_split_exponent(x, &k));
    return R(if_ordinary)(x, v_fma(log, REAL(LOG2E), k));
}

/* m comes from x, since 1 + x has lost digits. */
ISO_MATH vreal R(log1p_estimate)(vreal x)
{
    vreal k;
    v_split_exponent(x + 1, &k);
    const vreal scale = v_power_of_two(-k);
    const vreal log = R(log1p_reduced)(v_fma(x, scale, scale - 1));
    return R(if_ordinary)(x + 1, v_copy_sign(v_fma(k, REAL(LN2), log), x));
}

/* sin(a - k pi), where k is a multiple of 1/2. */
ISO_MATH vreal R(sin_reduced)(vreal a, vreal k)
{
    vreal r = v_fma(k, -REAL(PI_LOW), v_fma(k, -REAL(PI), a));
    if (REAL_BITS == 32)
        r = v_fma(k, -REAL(PI_LOWEST), r);
    const vreal y = r * POLYNOMIAL(R(sin_estimate_terms), r * r);
    return v_select(v_less(a, REAL_BITS == 32 ? 0x1p16F : 0x1p36F), y, UNKNOWN);
}

ISO_MATH vreal R(sin_estimate)(vreal x)
{
    const vreal rounded = v_fma(v_abs(x), REAL(INVERSE_PI), REAL_ROUNDER);
    const vreal y = R(sin_reduced)(v_abs(x), rounded - REAL_ROUNDER);
    return v_times_sign(y, v_float(v_bits(x) ^ v_bits(rounded) << (REAL_BITS - 1)));
}

ISO_MATH vreal R(cos_estimate)(vreal x)
{
    const vreal rounded = v_fma(v_abs(x), REAL(INVERSE_PI), 0.5F) + REAL_ROUNDER;
    const vreal y = R(sin_reduced)(v_abs(x), rounded - REAL_ROUNDER - (real)0.5);
    return v_float(v_bits(y) ^ v_bits(rounded) << (REAL_BITS - 1));
}

ISO_MATH vreal R(tanh_estimate)(vreal x)
{
    const real top = REAL_BITS == 32 ? 5 : 9.125F;
    x = v_clamp(x, -top, top);
    return x * RATIONAL(tanh_estimate_terms, x * x, v_reciprocal_estimate);
}

ISO_MATH vreal R(erf_estimate)(vreal x)
{
    const real top = REAL_BITS == 32 ? 3 : 4;
    x = v_clamp(x, -top, top);
    return x * RATIONAL(erf_estimate_terms, x * x, v_reciprocal_estimate);
}

/* sigmoid(-a), lifted, given e^-a, lifted. */
ISO_MATH vreal R(logistic_tail)(vreal e)
{
    return e * v_reciprocal_estimate(v_fma(e, TAIL_DROP, 1));
}

/* x F(x) = max(x, 0) - a F(-a), where a = |x|. */
ISO_MATH vreal R(gated)(vreal x, vreal a, vreal tail)
{
    return v_copy_sign(v_fma(a * tail, -TAIL_DROP, v_at_least(x, 0)), x);
}

ISO_MATH vreal R(sigmoid_estimate)(vreal x)
{
    const vreal e = R(decay)(v_cap(v_abs(x), 120)) * TAIL_DROP;
    return v_select(v_less(x, 0), e, 1) * v_reciprocal_estimate(e + 1);
}

ISO_MATH vreal R(silu_estimate)(vreal x)
{
    const vreal a = v_cap(v_abs(x), 120);
    return R(gated)(x, a, R(logistic_tail)(R(decay)(a)));
}

/* max(x, 0) + 2 atanh(s), where s = e^-a / (2 + e^-a). */
ISO_MATH vreal R(softplus_estimate)(vreal x)
{
    const vreal e = R(decay)(v_cap(v_abs(x), 120)) * TAIL_DROP;
    const vreal inverse = v_reciprocal_estimate(e + 2);
    const vreal s = e * inverse;
    return v_fma(e, inverse * POLYNOMIAL(R(softplus_estimate_terms), s * s), v_at_least(x, 0));
}

/* a^2 is exact. */
ISO_MATH vreal R(gelu_estimate)(vreal x)
{
    const vreal a = v_cap(v_abs(x), 15);
    const vreal ratio = RATIONAL(tail_estimate_terms, a, v_reciprocal_estimate);
    return R(gated)(x, a, R(decay)((real)0.5 * a * a) * ratio);
}

ISO_MATH vreal R(gelu_tanh_estimate)(vreal x)
{
    const vreal a = v_cap(v_abs(x), 11.25F);
    vreal rest;
    const vreal logit = R(gelu_tanh_logit)(a, &rest);
    return R(gated)(x, a, R(logistic_tail)(R(lifted_exp)(-logit, -rest, TAIL_LIFT)));
}
