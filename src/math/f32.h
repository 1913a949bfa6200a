/* The float32 format. Like all of this folder, it is included after a set of lanes. */
#pragma once

#define F32_SIGN 0x80000000U
#define F32_EXPONENT 0x7f800000U
#define F32_FRACTION 0x007fffffU
#define F32_ONE 0x3f800000U
#define F32_INFINITY 0x7f800000U
#define F32_NAN 0x7fc00000U

ISO_MATH vf32 f32_constant(uint32_t bits) { return v_float(v_splat_u32(bits)); }

/* Devices differ in the NaNs that they make, so each is stored as F32_NAN. */
ISO_MATH vf32 f32_canonical(vf32 x) { return v_select(v_is_nan(x), f32_constant(F32_NAN), x); }

ISO_MATH vmask f32_not_finite(vf32 x)
{
    return v_equal_u32(v_bits(x) & F32_EXPONENT, v_splat_u32(F32_EXPONENT));
}

/* a * x + b, for a step of Horner's rule. */
ISO_MATH vf32 f32_horner(vf32 a, vf32 x, float b) { return v_fma(a, x, v_splat(b)); }
