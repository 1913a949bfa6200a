/* The operators of steps.h, on the lanes of math/sum.h. docs/norm.md has their definitions.
 * A gradient's inputs are x and dy. */
#pragma once

#include "math/moments.h"
#include "ops/norm/steps.h"

/* A scaled sum of squares, with eps added for each value. */
ISO_MATH vsum with_eps(vsum squares, const vsum *stats, const sum *parameters)
{
    const vsum scale = stats[MOMENT_SCALE];
    return v_fma(scale * parameters[NORM_EPS] * scale, parameters[MOMENT_COUNT], squares);
}

ISO_MATH void find_factor(vsum *stats, vsum squares, const sum *parameters)
{
    stats[NORM_FACTOR] = v_sqrt(parameters[MOMENT_COUNT] / squares);
    stats[NORM_SLOPE] = stats[NORM_FACTOR] * stats[MOMENT_SCALE];
}

/* Takes a value that has been scaled and shifted. */
ISO_MATH vsum normalized(vsum x, const vsum *stats)
{
    return (x - stats[MOMENT_REST]) * stats[NORM_FACTOR];
}

ROW_TERMS(layer)
{
    if (pass < 2)
        moment_terms(pass, terms, x, stats, parameters);
    else
        terms[0] = v_fma(normalized(x[0], stats), x[2], x[3]);
}

ROW_FINISH(layer)
{
    if (pass == 0) {
        find_shift(stats, totals, parameters, parameters[NORM_ROOT_EPS]);
        return;
    }
    const vsum squares = with_eps(centered_squares(stats, totals, parameters), stats, parameters);
    find_factor(stats, squares, parameters);

    /* Only a constant row has less than this. Scaling may have lost eps, which is all it has. */
    const sum least = SUM_BITS == 32 ? (sum)0x1p-60 : (sum)0x1p-200;
    if (v_rare(v_less(squares, least))) {
        const vsum slope = 1 / v_real(parameters[NORM_ROOT_EPS]);
        stats[NORM_FACTOR] = v_select(v_less(squares, least), slope, stats[NORM_FACTOR]);
        stats[NORM_SLOPE] = v_select(v_less(squares, least), slope, stats[NORM_SLOPE]);
    }
}

ROW_TERMS(layer_gradient)
{
    if (pass < 2) {
        moment_terms(pass, terms, x, stats, parameters);
    } else if (pass == 2) {
        x[0] = normalized(x[0], stats);
        terms[0] = x[1] *= x[2];
        terms[1] = x[1] * x[0];
    } else {
        terms[0] =
            v_fma(-x[0], stats[NORM_ALONG_X], x[1] - stats[NORM_ALONG_ONES]) * stats[NORM_SLOPE];
    }
}

ROW_FINISH(layer_gradient)
{
    if (pass < 2) {
        layer_finish(pass, stats, totals, parameters);
    } else {
        stats[NORM_ALONG_ONES] = totals[0] / parameters[MOMENT_COUNT];
        stats[NORM_ALONG_X] = totals[1] / parameters[MOMENT_COUNT];
    }
}

ROW_TERMS(rms)
{
    if (pass < 2)
        square_terms(pass, terms, x, stats);
    else
        terms[0] = x[0] * stats[NORM_FACTOR] * x[2];
}

ROW_FINISH(rms)
{
    if (pass == 0)
        stats[MOMENT_SCALE] = scale_for_squares(
            v_fma(v_real(parameters[NORM_EPS]), parameters[MOMENT_COUNT], totals[0]));
    else
        find_factor(stats, with_eps(totals[0], stats, parameters), parameters);
}

ROW_TERMS(rms_gradient)
{
    if (pass < 2)
        square_terms(pass, terms, x, stats);
    if (pass == 1)
        terms[1] = (x[1] *= x[2]) * x[0];
    if (pass == 2)
        terms[0] = v_fma(-x[0], stats[NORM_ALONG_X], x[1]) * stats[NORM_SLOPE];
}

ROW_FINISH(rms_gradient)
{
    rms_finish(pass, stats, totals, parameters);
    if (pass == 1)
        stats[NORM_ALONG_X] = totals[1] / with_eps(totals[0], stats, parameters);
}

/* It adds down columns. Each place there has the record of a row of either norm. */
ROW_TERMS(weight_gradient)
{
    const vsum *row = x + 2;
    terms[0] = x[1] * normalized(v_fma(x[0], row[MOMENT_SCALE], row[MOMENT_SHIFT]), row);
    terms[1] = x[1];
}

/* parameters[0] is added last: +0 for an empty column, and otherwise -0. */
ROW_FINISH(weight_gradient)
{
    stats[0] = v_canonical(totals[0] + parameters[0]);
    stats[ROW_STATS - 1] = v_canonical(totals[1] + parameters[0]);
}
