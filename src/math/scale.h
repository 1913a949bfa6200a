/* Signs and powers of two, for both float types. */
#pragma once

#include "math/floats.h"

/* v_copy_sign(a, b) has a's size and b's sign. v_times_sign(a, b) is -a if b's sign is set.
 * v_power_of_two(k) is 2^k, for an integer k that gives a normal float. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define DEFINE_SCALING(f, F, ROUNDER, BIAS, SHIFT)                                                 \
    ISO_MATH v##f v_copy_sign_##f(v##f a, v##f b)                                                  \
    {                                                                                              \
        return v_float((v_bits(a) & ~F##_SIGN) | (v_bits(b) & F##_SIGN));                          \
    }                                                                                              \
                                                                                                   \
    ISO_MATH v##f v_times_sign_##f(v##f a, v##f b)                                                 \
    {                                                                                              \
        return v_float(v_bits(a) ^ (v_bits(b) & F##_SIGN));                                        \
    }                                                                                              \
                                                                                                   \
    ISO_MATH v##f v_power_of_two_##f(v##f k)                                                       \
    {                                                                                              \
        return v_float(v_bits(k + (ROUNDER + BIAS)) << SHIFT);                                     \
    }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_SCALING(f32, F32, 0x1.8p23F, 127, 23)
DEFINE_SCALING(f64, F64, 0x1.8p52, 1023, 52)

/* v_scale(a, k) is a 2^k, rounded once, for an integer k up to twice the exponent's range. a 2^(k /
 * 2) must be exact. */
#ifndef LANES_SCALE
ISO_MATH vf32 v_scale_f32(vf32 a, vf32 k)
{
    const vu32 both = v_bits(k + (0x1.8p23F + 2 * 127));
    return a * v_float(both >> 1 << 23) * v_float((both - (both >> 1)) << 23);
}

ISO_MATH vf64 v_scale_f64(vf64 a, vf64 k)
{
    const vu64 both = v_bits(k + (0x1.8p52 + 2 * 1023));
    return a * v_float(both >> 1 << 52) * v_float((both - (both >> 1)) << 52);
}
#endif

/* For a normal x > 0, gives m and k such that x = 2^k (1 + m), with 1 + m in about [sqrt(1/2),
 * sqrt(2)). */
ISO_MATH vf32 v_split_exponent_f32(vf32 x, vf32 *k)
{
    const vu32 field = (v_bits(x) - F32_ROOT_HALF) & ~F32_FRACTION;
    *k = v_from_i32((vi32)field >> 23);
    return v_float(v_bits(x) - field) - 1.0F;
}

ISO_MATH vf64 v_split_exponent_f64(vf64 x, vf64 *k)
{
    const vu64 field = (v_bits(x) + (F64_ONE - 0x3fe6a09e00000000U)) & F64_EXPONENT;
    *k = v_float(field >> 52 | 0x4330000000000000U) - (0x1p52 + 1023);
    return v_float(v_bits(x) - field + F64_ONE) - 1.0;
}

// clang-format off
V_DECLARE(V_FLOATS, copy_sign) V_DECLARE(V_FLOATS, times_sign) V_DECLARE(V_FLOATS, power_of_two)
V_DECLARE(V_FLOATS, scale) V_DECLARE(V_FLOATS, split_exponent)

#define v_copy_sign(a, b) V_TWO(V_FLOATS, copy_sign, a, b)
#define v_times_sign(a, b) V_TWO(V_FLOATS, times_sign, a, b)
#define v_power_of_two(k) V_ONE(V_FLOATS, power_of_two, k)
#define v_scale(a, k) V_TWO(V_FLOATS, scale, a, k)
#define v_split_exponent(x, k) V_CALL(V_FLOATS, split_exponent, x, x, k)

/* A NaN x passes through these. */
#define v_cap(x, top) v_min(v_like(x, top), x)
#define v_clamp(x, bottom, top) v_max(v_like(x, bottom), v_cap(x, top))
    // clang-format on
