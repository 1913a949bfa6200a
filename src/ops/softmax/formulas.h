/* The operators of steps.h, on the lanes of math/sum.h. docs/softmax.md defines them. */
#pragma once

#include "math/softmax_weights.h"
#include "math/sum.h"
#include "ops/softmax/steps.h"

#if SUM_FLOAT

#define INFINITE ((real)__builtin_inf())
#define LARGEST (v_float(v_uint(REAL(EXPONENT) - 1)))

/* A maximum of zero may have either sign. This gives +0 for both. */
ISO_MATH vreal shift_for(vreal maximum) { return 0 - maximum; }

ROW_TERMS(softmax)
{
    if (pass == 1)
        x[0] = R(v_weight)(x[0], stats[STAT_SHIFT]);
    terms[0] = pass == 2 ? x[0] * stats[STAT_RESULT] : x[0];
}

ROW_FINISH(softmax)
{
    if (pass == 0)
        stats[STAT_SHIFT] = shift_for(totals[0]);
    else
        stats[STAT_RESULT] = 1 / totals[0];
}

ROW_TERMS(log_softmax)
{
    if (pass == 1) {
        terms[0] = R(v_weight)(x[0], stats[STAT_SHIFT]);
        x[0] += stats[STAT_SHIFT];
    } else {
        terms[0] = pass == 2 ? x[0] - stats[STAT_RESULT] : x[0];
    }
}

ROW_FINISH(log_softmax)
{
    if (pass == 0)
        stats[STAT_SHIFT] = shift_for(totals[0]);
    else
        stats[STAT_RESULT] = R(v_log_of_weights)(totals[0]);
}

/* An infinite maximum is the result, unless the row has a NaN. So the weights are made from finite
 * stand-ins for it, and only a NaN makes their sum NaN. */
ROW_TERMS(logsumexp)
{
    terms[0] = pass == 0 ? x[0] : R(v_weight)(v_min(LARGEST, x[0]), stats[STAT_SHIFT]);
}

ROW_FINISH(logsumexp)
{
    if (pass == 0) {
        stats[STAT_RESULT] = totals[0];
        stats[STAT_SHIFT] = shift_for(v_min(v_max(totals[0], -LARGEST), LARGEST));
    } else {
        stats[STAT_RESULT] = v_canonical(stats[STAT_RESULT] + R(v_log_of_weights)(totals[0]));
    }
}

ISO_MATH vreal if_class_is(const vreal *stats, vuint wanted, vreal then, vreal otherwise)
{
    return v_select(v_equal(v_bits(stats[STAT_CLASS]), wanted), then, otherwise);
}

/* The target's logit is picked out as the row goes by, so no target is ever used as an address. */
ROW_TERMS(cross_entropy)
{
    terms[0] = pass == 0 ? x[0] : R(v_weight)(x[0], stats[STAT_SHIFT]);
    terms[1] = if_class_is(stats, position, x[0], v_real(-INFINITE));
}

ROW_FINISH(cross_entropy)
{
    if (pass == 0) {
        stats[STAT_SHIFT] = shift_for(totals[0]);
        return;
    }
    vreal loss = R(v_log_of_weights)(totals[0]) - (totals[1] + stats[STAT_SHIFT]);
    loss = if_class_is(stats, v_uint(CLASS_OUT_OF_RANGE), v_float(v_uint(REAL(NAN))), loss);
    stats[STAT_RESULT] = if_class_is(stats, v_uint(CLASS_IGNORED), v_real(0), v_canonical(loss));
}

/* In these two, x[0] is y and x[1] is dy. */

// NOLINTNEXTLINE(readability-non-const-parameter)
ROW_TERMS(softmax_backward) { terms[0] = x[0] * (pass == 0 ? x[1] : x[1] - stats[STAT_RESULT]); }
ROW_FINISH(softmax_backward) { stats[STAT_RESULT] = totals[0]; }

ROW_TERMS(log_softmax_backward)
{
    terms[0] = x[1];
    if (pass == 0)
        return;
    const vreal y = v_min(v_real(REAL(GREATEST_LOG_WEIGHT)), x[0]);
    const vreal probability = R(v_weight)(y, v_real(-0.0F)) * REAL(WEIGHT_UNIT);
    terms[0] = v_fma(probability, -stats[STAT_RESULT], x[1]);
}

ROW_FINISH(log_softmax_backward) { stats[STAT_RESULT] = totals[0]; }

ROW_TERMS(cross_entropy_backward)
{
    softmax_terms(pass, terms, x, stats, position, parameters);
    if (pass < 2)
        return;
    const vreal slope = if_class_is(stats, position, terms[0] - 1, terms[0]);
    terms[0] = if_class_is(stats, v_uint(CLASS_IGNORED), v_real(0), slope * stats[STAT_DLOSS]);
}

ROW_FINISH(cross_entropy_backward)
{
    softmax_finish(pass, stats, totals, parameters);
    stats[STAT_DLOSS] = if_class_is(stats, v_uint(CLASS_OUT_OF_RANGE), v_float(v_uint(REAL(NAN))),
                                    stats[STAT_DLOSS]);
}

#else

/* Each target is a row of its own. A negative one counts as very large. */
ROW_TERMS(target_class) { terms[0] = x[0]; } // NOLINT(readability-non-const-parameter)

ROW_FINISH(target_class)
{
    const vsum target = totals[0];
    const vsum checked =
        v_select(v_less(target, parameters[TARGET_CLASSES]), target, v_uint(CLASS_OUT_OF_RANGE));
    stats[STAT_RESULT] = v_select(v_equal(target, parameters[TARGET_IGNORE_INDEX]),
                                  v_uint(parameters[TARGET_IF_IGNORED]), checked);
}

#endif
