/* The operators of steps.h, on the lanes of math/sum.h. docs/reduce.md has their definitions. */
#pragma once

#include "math/sum.h"
#include "ops/reduce/steps.h"

ROW_TERMS(total) { terms[0] = x[0]; } // NOLINT(readability-non-const-parameter)

ROW_FINISH(total)
{
    stats[0] = totals[0] + parameters[TOTAL_ADDEND];
#if SUM_FLOAT
    if (parameters[TOTAL_DIVISOR] != 0)
        stats[0] /= parameters[TOTAL_DIVISOR];
    stats[0] = v_canonical(stats[0]);
#endif
}

#if SUM_FLOAT
#include "math/moments.h"

ROW_TERMS(variance) { moment_terms(pass, terms, x, stats, parameters); }

ROW_FINISH(variance)
{
    if (pass == 0) {
        find_shift(stats, totals, parameters, 0);
        return;
    }
    const vsum unit = inverse_power(stats[MOMENT_SCALE]);
    const vsum scaled = centered_squares(stats, totals, parameters) / parameters[VARIANCE_DIVISOR];
    if (parameters[VARIANCE_TAKES_ROOT] != 0)
        stats[0] = v_canonical(v_sqrt(scaled) * unit);
    else
        stats[0] = v_canonical(scaled * unit * unit);
}

ROW_TERMS(length) { square_terms(pass, terms, x, stats); }

ROW_FINISH(length)
{
    if (pass == 0)
        stats[MOMENT_SCALE] = scale_for_squares(totals[0]);
    else /* an empty sum is -0 */
        stats[0] = v_canonical(v_sqrt(totals[0] + 0) * inverse_power(stats[MOMENT_SCALE]));
}

#else

/* Puts a float's bits in the order of signed integers, and back. It leaves an integer as it is. */
ISO_MATH vsum flip_if_negative(vsum bits, const sum *parameters)
{
    return bits ^ ((0 - (bits >> (SUM_BITS - 1))) & parameters[KEY_FLIP_IF_NEGATIVE]);
}

ROW_TERMS(greatest)
{
    terms[0] = (flip_if_negative(x[0], parameters) ^ parameters[KEY_FLIP]) - parameters[KEY_OFFSET];
}

ROW_FINISH(greatest)
{
    const vsum bits =
        flip_if_negative((totals[0] + parameters[KEY_OFFSET]) ^ parameters[KEY_FLIP], parameters);
    stats[0] = v_select(v_greater(totals[0], parameters[KEY_LAST_NUMBER]), v_uint(REAL(NAN)), bits);
}

/* Between the passes, stats[0] is the least key that counts as the greatest. */
ROW_TERMS(first_greatest)
{
    if (pass == 0) {
        greatest_terms(pass, terms, x, stats, position, parameters);
        x[0] = terms[0];
    } else {
        terms[0] = v_select(v_less(x[0], stats[0]), v_uint(0), ~position);
    }
}

/* All NaNs are equal here, and so are the zeros, whose keys lie in the middle of the numbers'. */
ROW_FINISH(first_greatest)
{
    const sum last = parameters[KEY_LAST_NUMBER];
    const vsum key = totals[0];
    if (pass == 1)
        stats[0] = ~key;
    else if (parameters[KEY_OFFSET])
        stats[0] = v_select(v_equal(key, last / 2 + 1), key - 1, v_min(key, last + 1));
    else
        stats[0] = key;
}
#endif
