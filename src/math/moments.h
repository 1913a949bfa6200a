/* A row's mean and its sums of squares, for operators of the Rows engine on float lanes.
 *
 * The values are first scaled by a power of two, so that no square overflows, and none that matters
 * vanishes. The stats and the parameters start as the enums below say. docs/norm.md has the steps.
 */
#pragma once

#include "math/sum.h"

enum {
    MOMENT_SCALE,
    MOMENT_SHIFT, /* minus a first estimate of the scaled mean */
    MOMENT_REST   /* the mean of the scaled and shifted values */
};

enum {
    MOMENT_COUNT,   /* the row's length, n */
    MOMENT_FRACTION /* iso_rows_fraction(n) */
};

/* 1 / x, for a normal power of two whose reciprocal is normal. */
ISO_MATH vreal inverse_power(vreal x) { return v_float(2 * REAL(ONE) - v_bits(x)); }

/* The power of two that takes `top` to [1, 2), or as near as such a power can. */
ISO_MATH vreal scale_for(vreal top)
{
    const vuint least = v_uint(REAL(FRACTION) + 1);
    const vuint exponent = v_bits(top) & REAL(EXPONENT);
    return inverse_power(v_float(v_min(v_max(exponent, least), 2 * REAL(ONE) - least)));
}

/* For squares about zero. Each of two passes has a ROW_SUM of them, and pass 1 first scales x. */
ISO_MATH void square_terms(int pass, vsum *terms, vsum *x, const vsum *stats)
{
    if (pass == 1)
        *x *= stats[MOMENT_SCALE];
    terms[0] = *x * *x;
}

/* From the unscaled sum. It is 1 unless that is near an end of the range, so most rows can skip
 * pass 1. A scaled sum of up to 2^40 squares is finite, and even a subnormal's square is normal. */
ISO_MATH vreal scale_for_squares(vreal squares)
{
#if SUM_BITS == 32
    const float least = 0x1p-76F;
    const float up = 0x1p100F;
    const float most = 0x1p100F;
    const float down = 0x1p-86F;
#else
    const double least = 0x1p-800;
    const double up = 0x1p600;
    const double most = 0x1p900;
    const double down = 0x1p-534;
#endif
    return v_select(v_less(squares, least), v_real(up),
                    v_select(v_greater(squares, most), v_real(down), 1));
}

/* For squares about the mean. Pass 0 has a ROW_SUM and a ROW_MAX, and pass 1 two ROW_SUMs. Pass 1
 * scales and shifts x. */
ISO_MATH void moment_terms(int pass, vsum *terms, vsum *x, const vsum *stats, const sum *parameters)
{
    if (pass == 0) {
        terms[0] = *x * parameters[MOMENT_FRACTION];
        terms[1] = v_abs(*x);
    } else {
        terms[0] = *x = v_fma(*x, stats[MOMENT_SCALE], stats[MOMENT_SHIFT]);
        terms[1] = *x * *x;
    }
}

/* After pass 0. The scale takes the greatest magnitude, or `least` if that is more, to [1, 2). */
ISO_MATH void find_shift(vsum *stats, const vsum *totals, const sum *parameters, sum least)
{
    stats[MOMENT_SCALE] = scale_for(v_at_least(totals[1], least));
    stats[MOMENT_SHIFT] =
        totals[0] * stats[MOMENT_SCALE] / (-parameters[MOMENT_COUNT] * parameters[MOMENT_FRACTION]);
}

/* After pass 1. Gives the scaled sum of squares about the mean. That is totals[1] less
 * totals[0]^2 / n, where the division's remainder counts too, because the two may nearly cancel. */
ISO_MATH vsum centered_squares(vsum *stats, const vsum *totals, const sum *parameters)
{
    const vsum rest = stats[MOMENT_REST] = totals[0] / parameters[MOMENT_COUNT];
    const vsum remainder = v_fma(-rest, parameters[MOMENT_COUNT], totals[0]);
    return v_max(v_real(0), v_fma(-rest, remainder, v_fma(-rest, totals[0], totals[1])));
}
