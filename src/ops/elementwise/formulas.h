/* A formula for each function of list.h, on the lanes of one float type (see math/real.h).
 *
 * The result will be rounded to `precision`. That is the lanes' own dtype, or a 16-bit one if all
 * inputs came from it. Any NaN will be made the positive quiet one. */
#pragma once

#include "math/real.h"

/* float32 has more than twice the digits of a 16-bit type, so rounding again does no harm. */
ISO_MATH vreal add_formula(iso_dtype precision, vreal a, vreal b)
{
    (void)precision;
    return a + b;
}
