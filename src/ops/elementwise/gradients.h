/* The activations' gradients: dy times the slope at x, in the lanes' own type.
 *
 * Each slope is even, or is 1 less the slope at -x. So it is worked out at -|x|, as a product with
 * a decaying exponential, which keeps the relative error small all along the tail. */
#pragma once

#include "ops/elementwise/accurate.h"
#include "ops/elementwise/both_types.h"

/* slope_decay gives e^-(a + rest) / SLOPE_DROP. Past each REACH, the tail is 0. A 16-bit precision
 * takes shorter formulas, which have a relative error of about 2^-15. */
#if REAL_BITS == 32
#include "ops/elementwise/activations.h"

#define SLOPE_DROP TAIL_DROP
#define LOGISTIC_REACH 120
#define GELU_REACH 15.5F
#define GELU_TANH_REACH 11.25F

ISO_MATH vf32 slope_inverse(vf32 a) { return v_reciprocal_normal(a); }

ISO_MATH vf32 slope_decay(iso_dtype precision, vf32 a, vf32 rest)
{
    if (precision == ISO_F32)
        return decay(a, rest);
    const vf32 rounded = v_fma(a, -F32_LOG2E, REAL_ROUNDER);
    const exponent_f32 e = {rounded, v_fma(a, -F32_LOG2E, REAL_ROUNDER - rounded)};
    return scaled_by_f32(v_fma(POLYNOMIAL(exp2_short_terms, e.f), e.f, 1), e, TAIL_LIFT);
}

ISO_MATH vf32 slope_tail_ratio(iso_dtype precision, vf32 a)
{
    return precision == ISO_F32 ? RATIONAL(tail_estimate_terms, a, slope_inverse)
                                : RATIONAL(tail_short_terms, a, slope_inverse);
}

ISO_MATH vf32 slope_logit(vf32 a, vf32 *rest) { return gelu_tanh_logit_f32(a, false, rest); }
#else
#define SLOPE_DROP 0x1p-256
#define LOGISTIC_REACH 800
#define GELU_REACH 40
#define GELU_TANH_REACH 22

ISO_MATH vf64 slope_inverse(vf64 a) { return 1 / a; }

ISO_MATH vf64 slope_decay(iso_dtype precision, vf64 a, vf64 rest)
{
    (void)precision;
    const vscaled e = exp_excess(dd_of(-a, -rest));
    return (1 + (e.value.high + e.value.low)) * v_power_of_two(e.k + 256);
}

ISO_MATH vf64 slope_tail_ratio(iso_dtype precision, vf64 a)
{
    (void)precision;
    const vf64 inverse = 1 / (a + 4);
    return POLYNOMIAL(tail_terms, (a - 4) * inverse) * inverse;
}

ISO_MATH vf64 slope_logit(vf64 a, vf64 *rest)
{
    const vdd logit = gelu_tanh_logit(a);
    *rest = logit.low;
    return logit.high;
}
#endif

/* The slope, given the lifted one at -|x|. */
ISO_MATH vreal mirrored(vreal x, vreal tail)
{
    return v_select(v_less(x, 0), tail * SLOPE_DROP, v_fma(tail, -SLOPE_DROP, 1));
}

/* sigmoid'(a) = e / (1 + e (2 + e)) with e = e^-a, lifted. */
ISO_MATH vreal logistic_density(iso_dtype precision, vreal a)
{
    const vreal lifted = slope_decay(precision, v_cap(a, LOGISTIC_REACH), v_real(0));
    const vreal e = lifted * SLOPE_DROP;
    return lifted * slope_inverse(v_fma(e + 2, e, 1));
}

/* The slope of x sigmoid(u(x)), given u and x u' at |x|. */
ISO_MATH vreal gated_slope(iso_dtype precision, vreal x, vreal u, vreal u_rest, vreal growth)
{
    const vreal lifted = slope_decay(precision, u, u_rest);
    const vreal e = lifted * SLOPE_DROP;
    return mirrored(x, lifted * ((1 - growth) + e) * slope_inverse(v_fma(e + 2, e, 1)));
}

ISO_MATH vreal tanh_gradient_formula(iso_dtype precision, vreal dy, vreal x)
{
    return dy * (logistic_density(precision, 2 * v_abs(x)) * (4 * SLOPE_DROP));
}

ISO_MATH vreal sigmoid_gradient_formula(iso_dtype precision, vreal dy, vreal x)
{
    return dy * (logistic_density(precision, v_abs(x)) * SLOPE_DROP);
}

ISO_MATH vreal softplus_gradient_formula(iso_dtype precision, vreal dy, vreal x)
{
    const vreal e = slope_decay(precision, v_cap(v_abs(x), LOGISTIC_REACH), v_real(0)) * SLOPE_DROP;
    return dy * (v_select(v_less(x, 0), e, 1) * slope_inverse(e + 1));
}

ISO_MATH vreal silu_gradient_formula(iso_dtype precision, vreal dy, vreal x)
{
    const vreal a = v_cap(v_abs(x), LOGISTIC_REACH);
    return dy * gated_slope(precision, x, a, v_real(0), a);
}

/* Phi(x) + x Phi'(x) */
ISO_MATH vreal gelu_gradient_formula(iso_dtype precision, vreal dy, vreal x)
{
    const vreal a = v_cap(v_abs(x), GELU_REACH);
    const vreal half = (real)0.5 * a;
    const vreal lifted = slope_decay(precision, half * a, v_fma(half, a, -(half * a)));
    return dy * mirrored(x, lifted * v_fma(a, -REAL(NORMAL_PEAK), slope_tail_ratio(precision, a)));
}

ISO_MATH vreal gelu_tanh_gradient_formula(iso_dtype precision, vreal dy, vreal x)
{
    const vreal a = v_cap(v_abs(x), GELU_TANH_REACH);
    vreal rest;
    const vreal u = slope_logit(a, &rest);
    const vreal growth = a * v_fma(a * a, (real)(3 * F64_GELU_CUBIC), REAL(GELU_LINEAR));
    return dy * gated_slope(precision, x, u, rest, growth);
}
