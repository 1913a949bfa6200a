/* Lane operations that are chosen by type, so that one formula reads alike for any width.
 *
 * The first value chooses the type, and must be lanes. Later values may also be numbers, which go
 * to every lane: v_fma(x, x, 1). v_name(...) calls v_name_f32, v_name_f64, v_name_u32 or
 * v_name_u64.
 *
 * - v_fma, v_sqrt, v_abs, v_is_nan and v_is_zero take floats.
 * - v_less, v_greater, v_equal and v_differ give a mask. v_equal takes integers. v_differ takes
 *   floats, and is true for a NaN.
 * - v_select(mask, a, b) is a where the mask is set.
 * - v_min(a, b) is a < b ? a : b, and v_max(a, b) is a > b ? a : b, for NaN and zeros too.
 * - v_at_most(x, top) and v_at_least(x, bottom) are quicker on a GPU. The bound is never NaN, and a
 *   NaN x gives it. A top of zero must be -0, and a bottom +0.
 * - v_sqrt_normal takes a finite value from 2^-100, or 2^-200 in float64.
 * - v_reciprocal_normal is 1 / a for a float32 from 2^-100 to 2^100, or a NaN.
 * - v_bits and v_float give the same bits, as the other type.
 * - v_from_uint gives an integer's value, and so does v_from_digits if the float can hold it.
 * - v_any(mask) and v_rare(mask) are true if this lane's is set, and may be if another's is.
 * - v_like(x, number) is the number, as lanes of x's type. */
#pragma once

/* The types that an operation takes, and the suffix for each. */
#define V_FLOATS(X, name) X(name, vf32, f32) X(name, vf64, f64)
#define V_INTEGERS(X, name) X(name, vu32, u32) X(name, vu64, u64)
#define V_ALL(X, name) V_FLOATS(X, name) V_INTEGERS(X, name)
#define V_INTEGERS_TO_FLOATS(X, name) X(name, vu32, f32) X(name, vu64, f64)

/* V_CALL calls the v_name for x's type. C chooses with _Generic. C++ needs overloads, which
 * V_DECLARE makes of functions that come before it. */
#ifdef __cplusplus
#define V_OVERLOAD(name, type, suffix)                                                             \
    template <class... Arguments> ISO_MATH auto v_##name##_for(type, Arguments... arguments)       \
    {                                                                                              \
        return v_##name##_##suffix(arguments...);                                                  \
    }
#define V_DECLARE(TYPES, name) TYPES(V_OVERLOAD, name)
#define V_CALL(TYPES, name, x, ...) v_##name##_for(decltype(+(x))(), __VA_ARGS__)
#define v_like(x, number) (decltype(+(x)))(number)
#define v_any v_any_f32
#define v_rare v_rare_f32
#else
#define V_CASE(name, type, suffix)                                                                 \
    , type : v_##name##_##suffix // NOLINT(bugprone-macro-parentheses)
#define V_DECLARE(TYPES, name)
#define V_CALL(TYPES, name, x, ...) _Generic((x)TYPES(V_CASE, name))(__VA_ARGS__)
#define v_like(x, number) V_CALL(V_ALL, splat, x, number)
#define v_any(mask) _Generic((mask), vmask64 : v_any_f64, default : v_any_f32)(mask)
#define v_rare(mask) _Generic((mask), vmask64 : v_rare_f64, default : v_rare_f32)(mask)
#endif

/* A later value, as lanes of x's type. */
#ifdef __cplusplus
#define V_LIKE(x, value) (decltype(+(x)){value}) /* braces refuse a wider variable */
#elif LANES == 1
#define V_LIKE(x, value) (value)
#else
#define V_SAME(name, type, suffix)                                                                 \
    ISO_MATH type v_##name##_##suffix(type value) { return value; }
V_ALL(V_SAME, same)
#define V_LIKE(x, value)                                                                           \
    _Generic((value)V_ALL(V_CASE, same), default : _Generic((x)V_ALL(V_CASE, splat)))(value)
#endif

#define V_ONE(TYPES, name, a) V_CALL(TYPES, name, a, a)
#define V_TWO(TYPES, name, a, b) V_CALL(TYPES, name, a, a, V_LIKE(a, b))

// clang-format off
V_DECLARE(V_FLOATS, fma) V_DECLARE(V_FLOATS, sqrt) V_DECLARE(V_FLOATS, sqrt_normal)
V_DECLARE(V_FLOATS, is_nan) V_DECLARE(V_FLOATS, is_zero) V_DECLARE(V_FLOATS, bits)
V_DECLARE(V_FLOATS, at_most) V_DECLARE(V_FLOATS, at_least) V_DECLARE(V_INTEGERS, equal)
V_DECLARE(V_FLOATS, abs) V_DECLARE(V_FLOATS, differ)
V_DECLARE(V_ALL, less) V_DECLARE(V_ALL, select) V_DECLARE(V_ALL, min) V_DECLARE(V_ALL, max)
V_DECLARE(V_INTEGERS_TO_FLOATS, float) V_DECLARE(V_INTEGERS_TO_FLOATS, from_uint)
V_DECLARE(V_INTEGERS_TO_FLOATS, from_digits)

#define v_fma(a, b, c) V_CALL(V_FLOATS, fma, a, a, V_LIKE(a, b), V_LIKE(a, c))
#define v_sqrt(a) V_ONE(V_FLOATS, sqrt, a)
#define v_sqrt_normal(a) V_ONE(V_FLOATS, sqrt_normal, a)
#define v_is_nan(a) V_ONE(V_FLOATS, is_nan, a)
#define v_is_zero(a) V_ONE(V_FLOATS, is_zero, a)
#define v_abs(a) V_ONE(V_FLOATS, abs, a)
#define v_differ(a, b) V_TWO(V_FLOATS, differ, a, b)
#define v_less(a, b) V_TWO(V_ALL, less, a, b)
#define v_greater(a, b) V_CALL(V_ALL, less, a, V_LIKE(a, b), a)
#define v_equal(a, b) V_TWO(V_INTEGERS, equal, a, b)
#define v_select(mask, a, b) V_CALL(V_ALL, select, a, mask, a, V_LIKE(a, b))
#define v_min(a, b) V_TWO(V_ALL, min, a, b)
#define v_max(a, b) V_TWO(V_ALL, max, a, b)
#define v_at_most(x, top) V_TWO(V_FLOATS, at_most, x, top)
#define v_at_least(x, bottom) V_TWO(V_FLOATS, at_least, x, bottom)
#define v_bits(a) V_ONE(V_FLOATS, bits, a)
#define v_float(a) V_ONE(V_INTEGERS_TO_FLOATS, float, a)
#define v_from_uint(a) V_ONE(V_INTEGERS_TO_FLOATS, from_uint, a)
#define v_from_digits(a) V_ONE(V_INTEGERS_TO_FLOATS, from_digits, a)
    // clang-format on
