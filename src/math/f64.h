/* The float64 format, in the manner of f32.h. */
#pragma once

#define F64_SIGN 0x8000000000000000U
#define F64_EXPONENT 0x7ff0000000000000U
#define F64_NAN 0x7ff8000000000000U
#define F64_FRACTION 0x000fffffffffffffU
#define F64_ONE 0x3ff0000000000000U

ISO_MATH vf64 f64_canonical(vf64 x)
{
    return v_select64(v_is_nan64(x), v_float64(v_splat_u64(F64_NAN)), x);
}

ISO_MATH vmask64 f64_not_finite(vf64 x)
{
    return v_less_u64(v_splat_u64(F64_EXPONENT - 1), v_bits64(x) & F64_EXPONENT);
}

ISO_MATH vf64 f64_one_and(vu64 bits) { return v_float64((bits & F64_FRACTION) | F64_ONE); }

ISO_MATH vf64 f64_log_split(vf64 x, int exponent, double addend, vf64 *m)
{
    const uint64_t root_half = 0x3fe6a09e00000000U;
    const vu64 moved = v_bits64(x) + (F64_ONE - root_half);
    *m = v_float64((moved & F64_FRACTION) + root_half) - 1.0;
    const vf64 k = v_float64(moved >> 52 | 0x4330000000000000U) - (0x1p52 + 1023 + exponent);
    return v_fma64(k, v_splat64(-0x1.62e42fefa39efp0), v_splat64(addend));
}

ISO_MATH vf64 f64_half_turns(vu64 turn)
{
    return f64_one_and(turn >> 11 ^ UINT64_C(1) << 51) - 1.5;
}

ISO_MATH vf64 f64_rounded(iso_dtype dtype, vf64 x)
{
    (void)dtype;
    return x;
}
