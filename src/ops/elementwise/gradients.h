/* The activations' gradients: dy times the slope at x, in the lanes' own type.
 *
 * Each slope is even, or is 1 less the slope at -x. So it is worked out at -|x|, as a product with
 * a decaying exponential, which keeps the relative error small all along the tail. */
#pragma once

#include "ops/elementwise/accurate.h"
#include "ops/elementwise/both_types.h"

/* slope_decay gives e^-(a + rest) / SLOPE_DROP. Past each REACH, the tail is 0. */
#if REAL_BITS == 32
#define SLOPE_DROP TAIL_DROP
#define LOGISTIC_REACH 120
#define GELU_REACH 15.5F
#define GELU_TANH_REACH 11.25F

ISO_MATH vf32 slope_decay(vf32 a, vf32 rest)
{
    return exp_of_f32(exponent_of_exp_f32(-a, -rest), TAIL_LIFT);
}

ISO_MATH vf32 slope_tail_ratio(vf32 a) { return RATIONAL(tail_estimate_terms, a, 1 /); }
ISO_MATH vf32 slope_logit(vf32 a, vf32 *rest) { return gelu_tanh_logit_f32(a, rest); }
#else
#define SLOPE_DROP 0x1p-256
#define LOGISTIC_REACH 800
#define GELU_REACH 40
#define GELU_TANH_REACH 22

ISO_MATH vf64 slope_decay(vf64 a, vf64 rest)
{
    const vscaled e = exp_excess(dd_of(-a, -rest));
    return (1 + (e.value.high + e.value.low)) * v_power_of_two(e.k + 256);
}

ISO_MATH vf64 slope_tail_ratio(vf64 a)
{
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
ISO_MATH vreal logistic_density(vreal a)
{
    const vreal lifted = slope_decay(v_cap(a, LOGISTIC_REACH), v_real(0));
    const vreal e = lifted * SLOPE_DROP;
    return lifted * (1 / v_fma(e + 2, e, 1));
}

/* The slope of x sigmoid(u(x)), given u and x u' at |x|. */
ISO_MATH vreal gated_slope(vreal x, vreal u, vreal u_rest, vreal growth)
{
    const vreal lifted = slope_decay(u, u_rest);
    const vreal e = lifted * SLOPE_DROP;
    return mirrored(x, lifted * ((1 - growth) + e) * (1 / v_fma(e + 2, e, 1)));
}

ISO_MATH vreal tanh_gradient_formula(iso_dtype precision, vreal dy, vreal x)
{
    (void)precision;
    return dy * (logistic_density(2 * v_abs(x)) * (4 * SLOPE_DROP));
}

ISO_MATH vreal sigmoid_gradient_formula(iso_dtype precision, vreal dy, vreal x)
{
    (void)precision;
    return dy * (logistic_density(v_abs(x)) * SLOPE_DROP);
}

ISO_MATH vreal softplus_gradient_formula(iso_dtype precision, vreal dy, vreal x)
{
    (void)precision;
    const vreal e = slope_decay(v_cap(v_abs(x), LOGISTIC_REACH), v_real(0)) * SLOPE_DROP;
    return dy * (v_select(v_less(x, 0), e, 1) * (1 / (e + 1)));
}

ISO_MATH vreal silu_gradient_formula(iso_dtype precision, vreal dy, vreal x)
{
    (void)precision;
    const vreal a = v_cap(v_abs(x), LOGISTIC_REACH);
    return dy * gated_slope(x, a, v_real(0), a);
}

/* Phi(x) + x Phi'(x) */
ISO_MATH vreal gelu_gradient_formula(iso_dtype precision, vreal dy, vreal x)
{
    (void)precision;
    const vreal a = v_cap(v_abs(x), GELU_REACH);
    const vreal half = (real)0.5 * a;
    const vreal lifted = slope_decay(half * a, v_fma(half, a, -(half * a)));
    return dy * mirrored(x, lifted * v_fma(a, -REAL(NORMAL_PEAK), slope_tail_ratio(a)));
}

ISO_MATH vreal gelu_tanh_gradient_formula(iso_dtype precision, vreal dy, vreal x)
{
    (void)precision;
    const vreal a = v_cap(v_abs(x), GELU_TANH_REACH);
    vreal rest;
    const vreal u = slope_logit(a, &rest);
    const vreal growth = a * v_fma(a * a, (real)(3 * F64_GELU_CUBIC), REAL(GELU_LINEAR));
    return dy * gated_slope(x, u, rest, growth);
}
