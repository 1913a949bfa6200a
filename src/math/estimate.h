/* Estimates of 1 / a and 1 / sqrt(a), which differ between devices. They serve only where a later
 * test makes the result independent of them.
 *
 * The relative error is under 2^-22 in float32, and 2^-40 in float64. For the reciprocal, a and the
 * result are normal. rsqrt may give NaN for 0, infinity or a subnormal. */
#pragma once

#ifdef LANES_ESTIMATES
/* A step of the third order, from 14 bits or more. */
ISO_MATH vf64 v_reciprocal_estimate_f64(vf64 a)
{
    const vf64 rough = v_rough_reciprocal(a);
    const vf64 error = v_fma(-a, rough, 1);
    return v_fma(v_fma(error, error, error), rough, rough);
}

ISO_MATH vf64 v_rsqrt_estimate_f64(vf64 a)
{
    const vf64 rough = v_rough_rsqrt(a);
    const vf64 error = v_fma(-a * rough, rough, 1);
    return v_fma(v_fma(error, 0.375, 0.5), rough * error, rough);
}
#else
ISO_MATH vf32 v_reciprocal_estimate_f32(vf32 a) { return 1 / a; }
ISO_MATH vf64 v_reciprocal_estimate_f64(vf64 a) { return 1 / a; }
ISO_MATH vf32 v_rsqrt_estimate_f32(vf32 a) { return 1 / v_sqrt(a); }
ISO_MATH vf64 v_rsqrt_estimate_f64(vf64 a) { return 1 / v_sqrt(a); }
#endif

// clang-format off
V_DECLARE(V_FLOATS, reciprocal_estimate) V_DECLARE(V_FLOATS, rsqrt_estimate)

#define v_reciprocal_estimate(a) V_ONE(V_FLOATS, reciprocal_estimate, a)
#define v_rsqrt_estimate(a) V_ONE(V_FLOATS, rsqrt_estimate, a)
    // clang-format on
