/* The bits of any float dtype: C's own for 32 and 64 bits, and from IEEE 754's definitions for 16.
 */
#pragma once

#include "harness.h"

#include <math.h>

static inline int fraction_bits(iso_dtype dtype)
{
    return dtype == ISO_F16 ? 10 : dtype == ISO_BF16 ? 7 : dtype == ISO_F32 ? 23 : 52;
}

static inline int exponent_bias(iso_dtype dtype)
{
    return dtype == ISO_F16 ? 15 : dtype == ISO_F64 ? 1023 : 127;
}

/* A NaN loses its payload. */
static inline double value_of(iso_dtype dtype, uint64_t bits)
{
    if (dtype == ISO_F32 || dtype == ISO_F64) {
        double value = float_of((uint32_t)bits);
        if (dtype == ISO_F64)
            memcpy(&value, &bits, sizeof value);
        return isnan(value) ? copysign(NAN, value) : value;
    }
    const int m = fraction_bits(dtype);
    const int bias = exponent_bias(dtype);
    const int exponent = (int)(bits >> m) & (2 * bias + 1);
    const double fraction = (double)(bits % (UINT64_C(1) << m));
    const double size = exponent == 2 * bias + 1 ? (fraction ? NAN : INFINITY)
                                                 : ldexp(fraction + (exponent ? ldexp(1, m) : 0),
                                                         exponent + !exponent - bias - m);
    return bits >> 15 ? -size : size;
}

/* Of the nearest value. A NaN is the positive quiet one. */
static inline uint64_t nearest_bits(iso_dtype dtype, double value)
{
    const int m = fraction_bits(dtype);
    const int bias = exponent_bias(dtype);
    const uint64_t infinity = (uint64_t)(2 * bias + 1) << m;
    if (isnan(value))
        return infinity | UINT64_C(1) << (m - 1);
    if (dtype == ISO_F32)
        return bits_of((float)value);
    if (dtype == ISO_F64) {
        uint64_t bits = 0;
        memcpy(&bits, &value, sizeof bits);
        return bits;
    }
    const int exponent = (int)fmax(1 - bias, fmin(logb(value), bias + 1));
    const uint64_t size = exponent > bias ? infinity
                                          : ((uint64_t)(exponent + bias - 1) << m) +
                                                (uint64_t)rint(ldexp(fabs(value), m - exponent));
    return size | (uint64_t)(signbit(value) != 0) << 15;
}
