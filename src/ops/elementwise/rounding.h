/* Rounds a function correctly to float32 or 16 bits, by Ziv's method.
 *
 * An estimate is made in wider lanes. If every value within its error rounds alike, that is the
 * result. Otherwise the lane is in doubt, and the accurate formula decides. That happens for about
 * one float32 in 3,000, one bfloat16 in 2,500 and one float16 in 500.
 *
 * So devices may estimate in different ways, and still give the same bits. */
#pragma once

#include "ops/elementwise/accurate.h"
#include "ops/elementwise/both_types.h"

#if REAL_BITS == 32
/* A word is one float32, or a pair of 16-bit floats. It has a mask for each. */
typedef struct rounded_word {
    vf32 word;
    vmask doubts[2];
} rounded_word;

ISO_MATH rounded_word round_to_f32(const vf64 *estimates)
{
    vf64 inner[WIDE_PARTS];
    vf64 outer[WIDE_PARTS];
    UNROLL
    for (int part = 0; part < WIDE_PARTS; part++) {
        inner[part] = estimates[part] * (1 - 0x1p-36);
        outer[part] = estimates[part] * (1 + 0x1p-36);
    }
    const vmask doubt = v_differ(v_narrow(inner), v_narrow(outer));
    const rounded_word result = {v_narrow(inner), {doubt, doubt}};
    return result;
}

enum { HALF_ESTIMATE_ULPS = 12 };

/* A tie's low half is 0x8000. Counting in ulps serves subnormals too. */
ISO_MATH vmask bf16_doubt(vf32 estimate)
{
    const vu32 from_tie = (v_bits(estimate) << 16) + ((0x8000U + HALF_ESTIMATE_ULPS) << 16);
    return v_less(from_tie, (2 * HALF_ESTIMATE_ULPS + 1) << 16) | v_is_nan(estimate);
}

ISO_MATH rounded_word round_to_half(iso_dtype dtype, vf32 first, vf32 second)
{
    if (dtype == ISO_BF16) {
#ifdef LANES_BF16
        const vu32 pair = v_pack_bf16(first, second);
#else /* no tie is left to round to even */
        const vu32 pair = (v_bits(first) + 0x8000) >> 16 | ((v_bits(second) + 0x8000) & ~0xffffU);
#endif
        const rounded_word result = {v_float(pair), {bf16_doubt(first), bf16_doubt(second)}};
        return result;
    }
    const float error = HALF_ESTIMATE_ULPS * 0x1p-24F;
    const vu32 inner = v_pack_f16(first * (1 - error), second * (1 - error));
    const vu32 change = inner ^ v_pack_f16(first * (1 + error), second * (1 + error));
    const vmask doubts[] = {(vmask)(v_greater(change & 0xffff, 0) | v_is_nan(first)),
                            (vmask)(v_greater(change, 0xffff) | v_is_nan(second))};
    const rounded_word result = {v_float(inner), {doubts[0], doubts[1]}};
    return result;
}

#define DEFINE_ROUNDED(name, inputs)                                                               \
    ISO_MATH rounded_word name##_rounded(iso_dtype dtype, vf32 word)                               \
    {                                                                                              \
        if (dtype != ISO_F32)                                                                      \
            return round_to_half(dtype, name##_estimate_f32(half_first(dtype, v_bits(word))),      \
                                 name##_estimate_f32(half_second(dtype, v_bits(word))));           \
        vf64 estimates[WIDE_PARTS];                                                                \
        UNROLL                                                                                     \
        for (int part = 0; part < WIDE_PARTS; part++)                                              \
            estimates[part] = name##_estimate_f64(v_widen(word, part));                            \
        return round_to_f32(estimates);                                                            \
    }

ISO_ROUNDED_FUNCTIONS(DEFINE_ROUNDED)

/* Cuts y toward zero to two digits more than the dtype has, or to float64's for float32, and sets
 * the last if anything was lost. Rounding that to float32 and then to the dtype rounds y once. */
ISO_MATH vf64 dd_rounded_to_odd(iso_dtype dtype, vdd y)
{
    const vf64 outward = v_select(v_less(v_abs(y.high), 0x1p200), y.high * y.low, 0);
    vu64 bits = v_bits(y.high);
    bits = v_select(v_less(outward, 0), bits - 1, bits);
    bits = v_select(v_is_zero(outward), bits, bits | 1);
    const uint64_t lost = dtype == ISO_F32 ? 0 : (UINT64_C(1) << 40) - 1;
    return v_select(v_is_nan(y.high), y.high, v_float((bits | ((bits & lost) + lost)) & ~lost));
}

/* Takes one value of the word x, and puts its result in the same place in y. */
ISO_MATH vu32 settled_word(iso_function function, iso_dtype dtype, vu32 x, vu32 y, bool second)
{
    const vf32 value = dtype == ISO_F32 ? v_float(x) : half_first(dtype, second ? x >> 16 : x);
    vf64 parts[WIDE_PARTS];
    NO_UNROLL
    for (int part = 0; part < WIDE_PARTS; part++)
        parts[part] = dd_rounded_to_odd(dtype, accurate_value(function, v_widen(value, part)));
    const vf32 result = v_narrow(parts);
    if (dtype == ISO_F32)
        return v_bits(v_canonical(result));
    const uint32_t place = second ? 0xffff0000U : 0xffff;
    return (half_pack_canonical(dtype, result, result) & place) | (y & ~place);
}
#endif
