/* x^c for a constant c: pow_real.h for both float types, and 16-bit floats on top of float32. */
#pragma once

#include "ops/pow/coefficients.h"
#include "math/polynomial.h"
#include "ops/pow/plan.h"

/* A kernel may pass a copy of a table that it can read faster. */
typedef const uint32_t (*pow_tables)[32];

/* A column holds floats, or the high words of doubles. */
enum pow_column {
    POW_NEAR_INVERSE, /* about 1/z for z in [1, 2), chosen so that its log2 is short */
    POW_EXP_HIGH,     /* the bits of 2^(j/32), less j in the top 5 bits of the fraction */
    POW_FAR_LOG_LOW,  /* what POW_FAR_LOG_HIGH leaves out */
    POW_NEAR_LOG,     /* -log2 of POW_NEAR_INVERSE; for float32, less the exponent's bias */
    POW_EXP_LOW,      /* the relative rounding error of POW_EXP_HIGH */
    POW_FAR_INVERSE,  /* about 1/z for z in [0.71, 1.42), so short that z * it - 1 is exact */
    POW_FAR_LOG_HIGH, /* -log2 of that, to a multiple of 2^-18 */
    POW_LOW_WORDS     /* float64: of the first three columns, which are not short */
};

/* ---- What differs between the types. Only the low 5 bits of an index count. ---- */

ISO_MATH vf32 pow_short_f32(pow_tables table, int column, vu32 index)
{
    return v_float(v_lookup(table[column], index));
}

ISO_MATH vf32 pow_long_f32(pow_tables table, int column, vu32 index)
{
    return pow_short_f32(table, column, index);
}

ISO_MATH vf64 pow_short_f64(pow_tables table, int column, vu64 index)
{
    return v_float((vu64)v_lookup(table[column], (vu32)index) << 32);
}

ISO_MATH vf64 pow_long_f64(pow_tables table, int column, vu64 index)
{
    return v_float(v_wide((vword)v_lookup(table[POW_LOW_WORDS + column], (vu32)index),
                          (vword)v_lookup(table[column], (vu32)index)));
}

/* The bits above the fraction, as a signed number. For float32, the table takes the bias away. */
ISO_MATH vf32 pow_octaves_f32(vu32 bits, bool biased)
{
    (void)biased;
    return v_from_i32((vi32)bits >> 23);
}

ISO_MATH vf64 pow_octaves_f64(vu64 bits, bool biased)
{
    return v_float(bits >> 52 ^ 0x4330000000000800U) - (0x1p52 + 2048 + (biased ? 1023 : 0));
}

/* About a third of `bits`. */
ISO_MATH vu32 pow_third_f32(vu32 bits) { return (bits >> 16) * 0x5555U; }
ISO_MATH vu64 pow_third_f64(vu64 bits) { return v_mul_wide(v_high(bits), 0x55555555U); }

#define REAL_BITS 32
#include "ops/pow/formula_real.h"
#undef REAL_BITS

#define REAL_BITS 64
#include "ops/pow/formula_real.h"
#undef REAL_BITS

/* Raises four lanes of words in place, each of which is a float32 or a pair of halves. */
ISO_MATH void pow_words(iso_dtype dtype, vf32 *words, const iso_exponent_f32 *e, pow_tables table)
{
    if (dtype == ISO_F32) {
        pow_values_f32(words, 4, false, e, table);
        return;
    }
    vf32 values[8];
    UNROLL
    for (int i = 0; i < 4; i++) {
        values[i] = half_first(dtype, v_bits(words[i]));
        values[i + 4] = half_second(dtype, v_bits(words[i]));
    }
    if (pow_values_f32(values, 8, true, e, table)) {
        UNROLL
        for (int i = 0; i < 4; i++)
            words[i] = v_float(half_pack_canonical(dtype, values[i], values[i + 4]));
    } else {
        UNROLL
        for (int i = 0; i < 4; i++)
            words[i] = v_float(half_pack(dtype, values[i], values[i + 4]));
    }
}
