/* The formulas that every attention kernel shares. docs/attention.md says how they fit together.
 *
 * A logit is a scaled score plus its mask value, and -inf for a hidden key. `top` is the greatest
 * logit so far. The tensor-core order counts logits in units of 127 ln 2, so that one saturating
 * subtraction brings any logit into the range of its exponential. The fma order counts in units
 * of 1. `tensor_core` chooses between them, and is false for float64.
 *
 * Call these as R(name), with the names of math/real.h. */
#pragma once

#include "math/softmax_weights.h"
#include "ops/attention/coefficients.h"
#include "ops/attention/order.h"

#define ATTENTION_UNIT 0x1.601e68p6F
#define ATTENTION_PER_UNIT 0x1.743cf0331e6ccp-7

/* e^(logit - top) in the tensor-core order. It is 1 from `top` up, and if the difference is NaN. It
 * is +0 from one unit below `top` down.
 *
 * Method: the power is 2^n 2^f, with an integer n and |f| <= 1/2. A cubic gives 2^f, and n is added
 * to its exponent field. Error: 1.1e-4, relative, for a result above 2^-125. */
ISO_MATH vf32 attention_short_weight(vf32 logit, vf32 top)
{
    const float rounder = 0x1.8p23F;
    const vf32 below = v_at_most(v_at_least(top - logit, 0.0F), 1.0F);
    const vf32 rounded = v_fma(below, -127.0F, rounder);
    const vf32 f = v_fma(below, -127.0F, rounder - rounded);
    const vf32 power = v_fma(POLYNOMIAL(ATTENTION_EXP2, f), f, 1.0F);
    return v_float(v_bits(power) + (v_bits(rounded) << 23));
}

/* e^(logit - top), for logit <= top. It is exactly 1 at `top`, and +0 for a logit of -inf. In the
 * fma order it passes NaN on, and has the method and the error of v_weight. */
ISO_MATH vf32 attention_weight_f32(bool tensor_core, vf32 logit, vf32 top)
{
    if (tensor_core)
        return attention_short_weight(logit, top);
    const float rounder = 0x1.8p23F + 127;
    const float log2_e = 0x1.715476p0F;
    const vf32 d = v_max(v_splat_f32(-88), logit - top);
    const vf32 biased = v_fma(d, log2_e, rounder);
    const vf32 f = v_fma(d, log2_e, rounder - biased);
    return v_fma(POLYNOMIAL(SOFTMAX_EXP_F32, f), f, 1.0F) * v_float(v_bits(biased) << 23);
}

ISO_MATH vf64 attention_weight_f64(bool tensor_core, vf64 logit, vf64 top)
{
    (void)tensor_core;
    return v_weight_f64(logit, -top) * F64_WEIGHT_UNIT;
}

/* attention_factor          what a score is multiplied by, or with a scale of 1, a mask value
 * attention_first_top       the top before any key: the lowest finite value
 * attention_masked_logit    with a mask value of 0, it equals score * factor
 * attention_higher          the greater of two, or NaN if either is
 * attention_merged          a total and a segment's sum, each with its weight
 * attention_inverse         what a query's totals are multiplied by, from their sum of weights
 * attention_output          one such product. No sign of a zero total reaches it
 * attention_lse             -inf if no key has weight
 * attention_top_of_lse      the `top` that makes weights into probabilities. In the tensor-core
 *                           order it errs low, so that a vast greatest logit keeps its weight
 * attention_probability     of a key that is seen. It is at most 1, or NaN if `top` is */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define DEFINE_ATTENTION(Real, f, F)                                                               \
    ISO_MATH Real attention_factor_##f(bool tensor_core, double scale)                             \
    {                                                                                              \
        return (Real)(tensor_core ? scale * ATTENTION_PER_UNIT : scale);                           \
    }                                                                                              \
                                                                                                   \
    ISO_MATH v##f attention_first_top_##f(void)                                                    \
    {                                                                                              \
        return v_float(v_like(v_bits(v_splat_##f(0)), F##_SIGN | (F##_EXPONENT - 1)));             \
    }                                                                                              \
                                                                                                   \
    ISO_MATH v##f attention_masked_logit_##f(bool tensor_core, v##f score, Real factor, v##f mask) \
    {                                                                                              \
        return v_fma(score, factor, tensor_core ? mask * (Real)ATTENTION_PER_UNIT : mask);         \
    }                                                                                              \
                                                                                                   \
    ISO_MATH v##f attention_higher_##f(v##f a, v##f b)                                             \
    {                                                                                              \
        return v_select(v_is_nan(a), a, v_max(a, b));                                              \
    }                                                                                              \
                                                                                                   \
    ISO_MATH v##f attention_merged_##f(v##f total, v##f total_weight, v##f sum, v##f sum_weight)   \
    {                                                                                              \
        return v_fma(sum, sum_weight, total * total_weight);                                       \
    }                                                                                              \
                                                                                                   \
    ISO_MATH v##f attention_inverse_##f(v##f top, v##f weights)                                    \
    {                                                                                              \
        return v_select(v_is_zero(weights), weights, 1 / weights) + (top - top);                   \
    }                                                                                              \
                                                                                                   \
    ISO_MATH v##f attention_output_##f(v##f total, v##f inverse)                                   \
    {                                                                                              \
        return v_fma(total, inverse, (Real)0);                                                     \
    }                                                                                              \
                                                                                                   \
    ISO_MATH v##f attention_lse_##f(bool tensor_core, v##f top, v##f weights)                      \
    {                                                                                              \
        const v##f log = v_log_of_weights_##f(weights * (1 / F##_WEIGHT_UNIT));                    \
        const v##f lse = v_fma(top, (Real)(tensor_core ? ATTENTION_UNIT : 1), log);                \
        const v##f none = v_splat_##f(-(Real)__builtin_inf());                                     \
        return v_canonical(v_select(v_is_zero(weights), none, lse) + (top - top));                 \
    }                                                                                              \
                                                                                                   \
    ISO_MATH v##f attention_top_of_lse_##f(bool tensor_core, v##f lse)                             \
    {                                                                                              \
        const v##f units = lse * (Real)ATTENTION_PER_UNIT;                                         \
        const v##f top = tensor_core ? v_fma(v_abs(units), (Real)-0x1p-22, units) : lse;           \
        return v_max(attention_first_top_##f(), top);                                              \
    }                                                                                              \
                                                                                                   \
    ISO_MATH v##f attention_probability_##f(bool tensor_core, v##f logit, v##f top)                \
    {                                                                                              \
        const v##f weight = attention_weight_##f(tensor_core, v_min(logit, top), top);             \
        return v_select(v_is_nan(top), top, weight);                                               \
    }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_ATTENTION(float, f32, F32)
DEFINE_ATTENTION(double, f64, F64)
