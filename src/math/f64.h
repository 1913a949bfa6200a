/* The float64 format, in the manner of f32.h. */
#pragma once

#include <isobit/runtime.h>

#define F64_SIGN 0x8000000000000000U
#define F64_EXPONENT 0x7ff0000000000000U
#define F64_NAN 0x7ff8000000000000U
#define F64_FRACTION 0x000fffffffffffffU
#define F64_ONE 0x3ff0000000000000U

ISO_MATH vf64 v_canonical_f64(vf64 x)
{
    return v_select(v_is_nan(x), v_float(v_splat_u64(F64_NAN)), x);
}

ISO_MATH vmask64 v_not_finite_f64(vf64 x)
{
    return v_less(v_splat_u64(F64_EXPONENT - 1), v_bits(x) & F64_EXPONENT);
}

ISO_MATH vf64 v_one_and_f64(vu64 bits) { return v_float((bits & F64_FRACTION) | F64_ONE); }

ISO_MATH vf64 v_log_split_f64(vf64 x, int exponent, double addend, vf64 *m)
{
    const uint64_t root_half = 0x3fe6a09e00000000U;
    const vu64 moved = v_bits(x) + (F64_ONE - root_half);
    *m = v_float((moved & F64_FRACTION) + root_half) - 1.0;
    const vf64 k = v_float(moved >> 52 | 0x4330000000000000U) - (0x1p52 + 1023 + exponent);
    return v_fma(k, -0x1.62e42fefa39efp0, addend);
}

ISO_MATH vf64 v_half_turns_f64(vu64 turn)
{
    return v_one_and_f64(turn >> 11 ^ UINT64_C(1) << 51) - 1.5;
}

ISO_MATH vf64 v_rounded_f64(iso_dtype dtype, vf64 x)
{
    (void)dtype;
    return x;
}
