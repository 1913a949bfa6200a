/* The tables of x^c, and the steps that differ between float32 and float64. The includer defines
 * REAL_BITS, as for math/real.h. */

#include "math/polynomial.h"
#include "ops/pow/coefficients.h"
#include "math/real.h"
#include "runtime/dtype.h"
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

/* In a lookup, only the low 5 bits of an index count. pow_octaves gives the bits above the
 * fraction as a signed number, and pow_third about a third of the bits. */
#if REAL_BITS == 32
typedef iso_exponent_f32 pow_exponent;

ISO_MATH vf32 pow_short(pow_tables table, int column, vu32 index)
{
    return v_float(v_lookup(table[column], index));
}

ISO_MATH vf32 pow_long(pow_tables table, int column, vu32 index)
{
    return pow_short(table, column, index);
}

/* The table takes the bias away. */
ISO_MATH vf32 pow_octaves(vu32 bits, bool biased)
{
    (void)biased;
    return v_from_i32((vi32)bits >> 23);
}

ISO_MATH vu32 pow_third(vu32 bits) { return (bits >> 16) * 0x5555U; }
#else
typedef iso_exponent_f64 pow_exponent;

ISO_MATH vf64 pow_short(pow_tables table, int column, vu64 index)
{
    return v_float((vu64)v_lookup(table[column], (vu32)index) << 32);
}

ISO_MATH vf64 pow_long(pow_tables table, int column, vu64 index)
{
    return v_float(v_wide((vword)v_lookup(table[POW_LOW_WORDS + column], (vu32)index),
                          (vword)v_lookup(table[column], (vu32)index)));
}

ISO_MATH vf64 pow_octaves(vu64 bits, bool biased)
{
    return v_float(bits >> 52 ^ 0x4330000000000800U) - (0x1p52 + 2048 + (biased ? 1023 : 0));
}

ISO_MATH vu64 pow_third(vu64 bits) { return v_mul_wide(v_high(bits), 0x55555555U); }
#endif
