/* A value's key and a logit's weight, for any lanes. */
#pragma once

#include "math/softmax_weights.h"
#include "ops/sample/plan.h"

/* `bits` has zeros above the value's own. Both zeros get one key, and every NaN the greatest. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define DEFINE_RANK_KEY(suffix, Word)                                                              \
    ISO_MATH v##suffix v_rank_key_##suffix(v##suffix bits, iso_ranking ranking)                    \
    {                                                                                              \
        const Word sign = (Word)ranking.sign;                                                      \
        const v##suffix size = bits & (sign - 1);                                                  \
        if (ranking.infinity)                                                                      \
            bits = v_select(v_greater(size, (Word)ranking.infinity), v_like(bits, 2 * sign - 1),   \
                            v_select(v_less(bits, sign), sign + size, sign - size));               \
        return bits ^ (Word)ranking.flip;                                                          \
    }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_RANK_KEY(u32, uint32_t)
DEFINE_RANK_KEY(u64, uint64_t)
V_DECLARE(V_INTEGERS, rank_key)

#define v_rank_key(bits, ranking) V_CALL(V_INTEGERS, rank_key, bits, bits, ranking)

/* x - peak, for rounding to float32. It does not round to 0 unless x is the peak. */
ISO_MATH vf64 v_gap_f64(vf64 x, double peak)
{
    return v_select(v_less(x, peak), v_min(x - peak, -0x1p-149), v_splat_f64(0));
}

/* The log of a weight, from the gap to the row's peak. A NaN can only come from the peak itself,
 * as inf - inf or 0 inf, and gives -0. */
ISO_MATH vf32 v_log_weight(vf32 gap, float rate) { return v_at_most(gap * rate, -0.0F); }

/* 2^40 e^log_weight. The weight is this float's integer part. */
ISO_MATH vf32 v_token_weight(vf32 log_weight)
{
    return v_weight_f32(log_weight, v_splat_f32(-0.0F)) * (0x1p40F * F32_WEIGHT_UNIT);
}

/* A histogram finds roughly where a cut falls, so that only a few tokens are ranked one by one. A
 * token's bin is the integer part of this. A weight above 0 has a bin below SAMPLE_USED_BINS. */
enum { SAMPLE_BINS = 1024, SAMPLE_USED_BINS = 1000 };

ISO_MATH vf32 v_bin(vf32 log_weight) { return log_weight * -36; }
