/* The float32 format. Like all of this folder, it is included after a set of lanes. */
#pragma once

#define F32_SIGN 0x80000000U
#define F32_EXPONENT 0x7f800000U
#define F32_FRACTION 0x007fffffU
#define F32_ONE 0x3f800000U
#define F32_ROOT_HALF 0x3f3504f3U
#define F32_NAN 0x7fc00000U

ISO_MATH vf32 f32_constant(uint32_t bits) { return v_float(v_splat_u32(bits)); }

/* Devices differ in the NaNs that they make, so each is stored as F32_NAN. */
ISO_MATH vf32 v_canonical_f32(vf32 x) { return v_select(v_is_nan(x), f32_constant(F32_NAN), x); }

ISO_MATH vmask v_not_finite_f32(vf32 x) { return v_equal(v_bits(x) & F32_EXPONENT, F32_EXPONENT); }

/* 1 plus the low 23 bits as a fraction. */
ISO_MATH vf32 v_one_and_f32(vu32 bits) { return v_float(v_and_or(bits, F32_FRACTION, F32_ONE)); }

/* For a normal x > 0, splits x / 2^exponent into 2^k (1 + m), with 1 + m in
 * [sqrt(1/2), sqrt(2)). Gives addend - 2 k ln 2. */
ISO_MATH vf32 v_log_split_f32(vf32 x, int exponent, float addend, vf32 *m)
{
    const vu32 bits = v_bits(x) - ((uint32_t)exponent << 23);
    const vu32 k = (bits - F32_ROOT_HALF) & ~F32_FRACTION;
    *m = v_float(bits - k) - 1.0F;
    return v_fma(v_from_i32((vi32)k), -0x1.62e43p-23F, addend);
}

/* An angle, given as a fraction of a turn, less the nearest multiple of pi. In units of pi. */
ISO_MATH vf32 v_half_turns_f32(vu32 turn) { return v_from_i32((vi32)(turn << 1)) * 0x1p-32F; }
