/* Rounds a function correctly to float32 or 16 bits, by Ziv's method.
 *
 * An estimate is made in wider lanes. If every value within its error rounds alike, that is the
 * result. Otherwise the value is in doubt: about one float32 in 3,000, one bfloat16 in 3,500 and
 * one float16 in 600. A 16-bit one is then estimated again, in float64. The accurate formula
 * decides what is still in doubt.
 *
 * So devices may estimate in different ways, and still give the same bits. */
#pragma once

#include "ops/elementwise/accurate.h"
#include "ops/elementwise/both_types.h"

#if REAL_BITS == 32
/* A word is one float32, or a pair of 16-bit floats. */
typedef union word_estimates {
    vf64 parts[WIDE_PARTS];
    vf32 halves[2];
} word_estimates;

#define F32_ESTIMATE_ERROR 0x1p-36
#define HALF_ESTIMATE_ULPS 9

/* Rounds the estimates, moved outward by their error if `side` is 1, or inward if it is -1. */
ISO_MATH vu32 rounded_side(iso_dtype dtype, word_estimates e, int side)
{
    if (dtype == ISO_F16) {
        const float factor = 1 + (float)(side * HALF_ESTIMATE_ULPS) * 0x1p-24F;
        return v_pack_f16(e.halves[0] * factor, e.halves[1] * factor);
    }
    UNROLL
    for (int part = 0; part < WIDE_PARTS; part++)
        e.parts[part] *= 1 + side * F32_ESTIMATE_ERROR;
    return v_bits(v_narrow(e.parts));
}

/* The word of results, but for those in doubt. */
ISO_MATH vu32 rounded_word(iso_dtype dtype, word_estimates e)
{
    if (dtype != ISO_BF16)
        return rounded_side(dtype, e, -1);
#ifdef LANES_BF16
    return v_pack_bf16(e.halves[0], e.halves[1]);
#else /* no tie is left to round to even */
    return (v_bits(e.halves[0]) + 0x8000) >> 16 | ((v_bits(e.halves[1]) + 0x8000) & ~0xffffU);
#endif
}

/* A bfloat16 tie has 0x8000 in its low half. This is under NEAR_TIE for an estimate that is near
 * one. Counting in ulps serves subnormals too. */
#define NEAR_TIE ((2 * HALF_ESTIMATE_ULPS + 1) << 16)

ISO_MATH vu32 past_tie(vf32 estimate)
{
    return (v_bits(estimate) << 16) + ((0x8000U + HALF_ESTIMATE_ULPS) << 16);
}

ISO_MATH vmask in_doubt(iso_dtype dtype, word_estimates e, bool second)
{
    const vf32 half = second ? e.halves[1] : e.halves[0];
    if (dtype == ISO_BF16)
        return v_less(past_tie(half), NEAR_TIE) | v_is_nan(half);
    const vu32 inner = rounded_side(dtype, e, -1);
    const vu32 outer = rounded_side(dtype, e, 1);
    if (dtype == ISO_F32)
        return v_differ(v_float(inner), v_float(outer));
    return v_greater((inner ^ outer) & (second ? 0xffff0000U : 0xffff), 0) | v_is_nan(half);
}

/* Quicker than asking for each value. It may be true though none is. */
ISO_MATH bool any_in_doubt(iso_dtype dtype, const word_estimates *e, int count)
{
    if (dtype == ISO_F32) {
        vmask doubt = in_doubt(dtype, e[0], false);
        UNROLL
        for (int i = 1; i < count; i++)
            doubt |= in_doubt(dtype, e[i], false);
        return v_rare(doubt);
    }
    vf32 sum = v_splat_f32(-0.0F);
    vu32 nearest = v_splat_u32(UINT32_MAX);
    vu32 changes = v_splat_u32(0);
    UNROLL
    for (int i = 0; i < count; i++) {
        sum = v_fma(e[i].halves[0], e[i].halves[1], sum); /* to pass any NaN on */
        const vu32 nearer = v_min(past_tie(e[i].halves[0]), past_tie(e[i].halves[1]));
        nearest = i ? v_min(nearest, nearer) : nearer;
        changes |= rounded_side(ISO_F16, e[i], -1) ^ rounded_side(ISO_F16, e[i], 1);
    }
    const vmask near = dtype == ISO_F16 ? v_greater(changes, 0) : v_less(nearest, NEAR_TIE);
    return v_rare(near | v_is_nan(sum));
}

/* Quicker still, for float32. It looks at the 29 bits that a normal result loses. So where a
 * subnormal result can be near a tie, `tiny_ties` must make it true at the bottom of the range.
 *
 * Its use for a function on a device rests on the sweep over every float32 there. */
ISO_MATH bool may_be_in_doubt(const word_estimates *e, int count, bool tiny_ties)
{
    const uint32_t error = ((uint32_t)(F32_ESTIMATE_ERROR * 0x1p53) + 1) << 3;
    const uint32_t least = F32_FRACTION + 2;
    vu32 nearest = v_splat_u32(UINT32_MAX);
    vu32 rank = v_splat_u32(0);
    vmask is_nan = v_is_nan(v_narrow(e[0].parts));
    UNROLL
    for (int i = 0; i < count; i++) {
#if LANES == 1
        const vu32 low = (vu32)v_bits(e[i].parts[0]);
#else
        const vu32 low = v_low_words(v_bits(e[i].parts[0]), v_bits(e[i].parts[1]));
#endif
        const vu32 past = (low << 3) + (F32_SIGN + error);
        nearest = i ? v_min(nearest, past) : past;
        const vu32 size = (v_bits(v_narrow(e[i].parts)) << 1) - 2 * least;
        rank = i ? v_max(rank, size) : size;
        is_nan |= v_is_nan(v_narrow(e[i].parts));
    }
    const vmask near = v_less(nearest, 2 * error + 1);
    return v_rare(near | (tiny_ties ? v_greater(rank, 2 * (F32_EXPONENT - least)) : is_nan));
}

#define DEFINE_ESTIMATES(name, inputs)                                                             \
    ISO_MATH word_estimates name##_estimates(iso_dtype dtype, vf32 word)                           \
    {                                                                                              \
        word_estimates e;                                                                          \
        if (dtype == ISO_F32) {                                                                    \
            UNROLL                                                                                 \
            for (int part = 0; part < WIDE_PARTS; part++)                                          \
                e.parts[part] = name##_estimate_f64(word, part);                                   \
        } else {                                                                                   \
            e.halves[0] = name##_estimate_f32(half_first(dtype, v_bits(word)), 0);                 \
            e.halves[1] = name##_estimate_f32(half_second(dtype, v_bits(word)), 0);                \
        }                                                                                          \
        return e;                                                                                  \
    }

ISO_ROUNDED_FUNCTIONS(DEFINE_ESTIMATES)
ISO_ACTIVATIONS(DEFINE_ESTIMATES)

/* Cuts y toward zero to float64, and sets the last bit if anything was lost. Rounding that to a
 * narrower type gives what rounding y would. */
ISO_MATH vf64 dd_rounded_to_odd(vdd y)
{
    const vf64 outward = v_select(v_less(v_abs(y.high), 0x1p200), y.high * y.low, 0);
    const vu64 cut = v_select(v_less(outward, 0), v_bits(y.high) - 1, v_bits(y.high));
    return v_float(v_select(v_greater(v_abs(outward), 0), cut | 1, cut));
}

/* Likewise to 13 digits, which float32 holds exactly even for a subnormal bfloat16. */
ISO_MATH vf32 shortened(word_estimates e, double factor)
{
    const uint64_t lost = (UINT64_C(1) << 40) - 1;
    UNROLL
    for (int part = 0; part < WIDE_PARTS; part++) {
        const vu64 bits = v_bits(e.parts[part] * factor);
        e.parts[part] = v_float((bits | ((bits & lost) + lost)) & ~lost);
    }
    return v_narrow(e.parts);
}

ISO_MATH_COLD vf32 accurate_result(iso_function function, iso_dtype dtype, vf32 x)
{
    word_estimates e;
    NO_UNROLL
    for (int part = 0; part < WIDE_PARTS; part++)
        e.parts[part] = dd_rounded_to_odd(accurate_value(function, v_widen(x, part)));
    return v_canonical(dtype == ISO_F32 ? v_narrow(e.parts) : shortened(e, 1));
}

/* For a 16-bit x. It is NaN where it is in doubt too. */
ISO_MATH vf32 second_estimate(iso_function function, vf32 x)
{
#define SECOND_CASE(name, inputs)                                                                  \
    case FUNCTION_##name:                                                                          \
        e = name##_estimates(ISO_F32, x);                                                          \
        break;
    word_estimates e;
    switch (function) {
        ISO_ROUNDED_FUNCTIONS(SECOND_CASE)
        ISO_ACTIVATIONS(SECOND_CASE)
    default:
        __builtin_unreachable();
    }
    const vf32 inner = shortened(e, 1 - F32_ESTIMATE_ERROR);
    return v_select(v_differ(inner, shortened(e, 1 + F32_ESTIMATE_ERROR)), f32_constant(F32_NAN),
                    inner);
}

/* Takes one value of the word x. If it is a NaN, at the function's pole or below that, this puts
 * its result in the same place in y, and clears its doubt. */
ISO_MATH vu32 settled_edge(iso_function function, iso_dtype dtype, vu32 x, vu32 y, bool second,
                           vmask *doubt)
{
    const bool from_zero =
        function == FUNCTION_rsqrt || function == FUNCTION_log || function == FUNCTION_log2;
    const float pole = from_zero ? 0 : function == FUNCTION_log1p ? -1 : -__builtin_inff();
    const vf32 value = word_value(dtype, x, second);
    const vmask outside = v_less(value, pole) | v_is_nan(value);
    const vmask settled = outside | v_is_zero(value - pole);

    const uint32_t shift = dtype == ISO_F32 || second ? 0 : 16;
    const uint32_t place = (dtype == ISO_F32 ? ~0U : 0xffff0000U) >> shift;
    const uint32_t nan = (dtype == ISO_F16 ? 0x7e000000 : F32_NAN) >> shift;
    const uint32_t infinity = (dtype == ISO_F16 ? 0x7c000000 : F32_EXPONENT) >> shift;
    const vu32 sign = (x | (function == FUNCTION_rsqrt ? 0 : ~0U)) & F32_SIGN >> shift;
    *doubt ^= *doubt & settled;
    return v_select(settled, v_select(outside, v_splat_u32(nan), sign | infinity) | (y & ~place),
                    y);
}

/* Takes one value of the word x, and puts its result in the same place in y. Lanes outside the
 * mask may keep y. */
ISO_MATH_COLD vu32 settled_word(iso_function function, iso_dtype dtype, vu32 x, vu32 y, bool second,
                                vmask mask)
{
    if (dtype == ISO_F32)
        return v_bits(accurate_result(function, dtype, v_float(x)));
    const vf32 value = half_first(dtype, second ? x >> 16 : x);
    vf32 result = second_estimate(function, value);
    if (v_rare(v_is_nan(result) & mask))
        result = accurate_result(function, dtype, value);
    const uint32_t place = second ? 0xffff0000U : 0xffff;
    return v_select(mask, (half_pack_canonical(dtype, result, result) & place) | (y & ~place), y);
}
#endif
