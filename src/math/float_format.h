/* Rounds a double to a float dtype. Every libm call here is exact. */
#pragma once

#include <isobit/runtime.h>

#include <float.h>
#include <math.h>

typedef struct float_format {
    int digits, least_exponent;
    double max;
} float_format;

static inline float_format format_of(iso_dtype dtype)
{
    switch (dtype) {
    case ISO_F16:
        return (float_format){11, -14, 0x1.ffcp15};
    case ISO_BF16:
        return (float_format){8, -126, 0x1.fep127};
    case ISO_F32:
        return (float_format){24, -126, FLT_MAX};
    default:
        return (float_format){53, -1022, DBL_MAX};
    }
}

/* The dtype that another's arithmetic is done in. */
static inline iso_dtype working_dtype(iso_dtype dtype)
{
    return dtype == ISO_F64 ? ISO_F64 : ISO_F32;
}

/* `direction` is floor, ceil or rint. The result may be past the dtype's largest value. */
static inline double round_toward(iso_dtype dtype, double x, double (*direction)(double))
{
    if (x == 0 || !isfinite(x))
        return x;
    const float_format format = format_of(dtype);
    const int exponent = ilogb(x) > format.least_exponent ? ilogb(x) : format.least_exponent;
    const int last_place = exponent - format.digits + 1;
    return ldexp(direction(ldexp(x, -last_place)), last_place);
}

/* A 16-bit type is reached through float32, as in the frameworks. */
static inline double round_nearest(iso_dtype dtype, double x)
{
    return round_toward(dtype, round_toward(working_dtype(dtype), x, rint), rint);
}
