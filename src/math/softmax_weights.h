/* The exp and log of a softmax. They are shorter than the elementwise functions, and not correctly
 * rounded, so their formulas decide result bits.
 *
 * A logit's weight is 2^K e^(logit - max), with K = 32 in float32 and 64 in float64. That factor
 * keeps each weight normal that could give a probability above 0. So a subnormal probability is
 * rounded only once. A sum of 2^40 weights still cannot overflow. */
#pragma once

#include "math/floats.h"
#include "math/polynomial.h"
#include "math/softmax_coefficients.h"

#define F32_WEIGHT_BITS 32
#define F64_WEIGHT_BITS 64
#define F32_WEIGHT_UNIT 0x1p-32F
#define F64_WEIGHT_UNIT 0x1p-64

/* A weight is +0 from the least exponent down, and +inf at the greatest. */
#define F32_LEAST_LOG_WEIGHT (-110.25F)
#define F64_LEAST_LOG_WEIGHT (-753.5)
#define F32_GREATEST_LOG_WEIGHT 66.5F
#define F64_GREATEST_LOG_WEIGHT 665.5

/* 2^32 e^(x + shift), for a sum of at most F32_GREATEST_LOG_WEIGHT. It passes NaN on, and is exact
 * at 0.
 *
 * Method: e^d = 2^n 2^f, with an integer n and |f| <= 1/2. The sum that rounds n leaves the
 * weight's biased exponent in its low bits. At the least d, that exponent makes a factor of 0.
 * Error, relative: 2e-7, and 1.4e-8 |d| from log2(e). Rounding d adds up to 3.9e-6, near d = -64.
 */
ISO_MATH vf32 v_weight_f32(vf32 x, vf32 shift)
{
    const float rounder = 0x1.8p23F + 127 + F32_WEIGHT_BITS;
    const float log2_e = 0x1.715476p0F;
    const vf32 d = v_max(v_splat_f32(F32_LEAST_LOG_WEIGHT), x + shift);
    const vf32 biased = v_fma(d, log2_e, rounder);
    const vf32 f = v_fma(d, log2_e, rounder - biased);
    return v_fma(POLYNOMIAL(SOFTMAX_EXP_F32, f), f, 1.0F) * v_float(v_bits(biased) << 23);
}

/* The same, with 2^64. It keeps what rounding x + shift loses, and is within 1 ulp. */
ISO_MATH vf64 v_weight_f64(vf64 x, vf64 shift)
{
    const double rounder = 0x1.8p52 + 1023 + F64_WEIGHT_BITS;
    const vf64 rounded = x + shift;
    const vf64 from_shift = rounded - x;
    const vf64 lost = (x - (rounded - from_shift)) + (shift - from_shift);
    const vmask64 vanishes = v_less(rounded, F64_LEAST_LOG_WEIGHT);
    const vf64 biased = v_fma(rounded, 0x1.71547652b82fep0, rounder);
    const vf64 n = biased - rounder;
    const vf64 r =
        v_fma(n, -0x1.62e42fefa39efp-1, rounded) + v_fma(n, -0x1.abc9e3b39803fp-56, lost);
    const vf64 power = v_fma(r * r, POLYNOMIAL(SOFTMAX_EXP_F64, r), r) + 1.0;
    return v_select(vanishes, v_splat_f64(0), power * v_float(v_bits(biased) << 52));
}

/* log(total / 2^K), for a sum of weights, within 2 ulp. It passes NaN on, is +0 at 2^K, and is
 * finite for a total of 0.
 *
 * Method: total / 2^K = 2^k (1 + m), and log(1 + m) = 2 atanh(s), with s = m / (2 + m). Writing
 * 2 s as m - s m keeps the division's rounding out of the leading term. */
#define DEFINE_LOG_OF_WEIGHTS(suffix, SUFFIX)                                                      \
    ISO_MATH v##suffix v_log_of_weights_##suffix(v##suffix total)                                  \
    {                                                                                              \
        v##suffix m;                                                                               \
        const v##suffix split = v_log_split(total, SUFFIX##_WEIGHT_BITS, 0, &m);                   \
        const v##suffix s = m / (m + 2);                                                           \
        const v##suffix tail = v_fma(s * s, POLYNOMIAL(SOFTMAX_LOG_##SUFFIX, s * s), -m);          \
        return v_select(v_is_nan(total), total, v_fma(split, -0.5F, v_fma(s, tail, m)));           \
    }

DEFINE_LOG_OF_WEIGHTS(f32, F32)
DEFINE_LOG_OF_WEIGHTS(f64, F64)
