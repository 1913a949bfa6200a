/* Converts one value between real dtypes, for one lane. A value is given as its bits, with zeros
 * above them; a result may have anything above.
 *
 * A float is rounded once, and a NaN becomes the positive quiet one. A float that becomes an
 * integer is cut toward zero and saturates, and NaN gives 0. Integers wrap. All but 0 is true. */
#pragma once

#include "math/floats.h"
#include "runtime/dtype.h"

/* Modulo 2^64. */
ISO_MATH uint64_t integer_of(iso_dtype dtype, uint64_t bits)
{
    const uint64_t sign = (uint64_t)iso_is_signed(dtype) << (8 * dtype_bytes(dtype) - 1) % 64;
    return dtype == ISO_BOOL ? bits != 0 : (bits ^ sign) - sign;
}

ISO_MATH double double_of(iso_dtype dtype, uint64_t bits)
{
    if (dtype == ISO_F64)
        return v_float(bits);
    return dtype == ISO_F32 ? v_float((uint32_t)bits) : half_first(dtype, (uint32_t)bits);
}

/* Cuts toward zero, and sets the last bit if anything was lost. Rounding this to 16 bits gives what
 * rounding x would. */
ISO_MATH float rounded_to_odd(double x)
{
    const float nearest = (float)x;
    const uint32_t went_up = __builtin_fabs((double)nearest) > __builtin_fabs(x);
    return v_float((uint32_t)((v_bits(nearest) - went_up) | (nearest != x)));
}

ISO_MATH uint64_t saturated(iso_dtype dtype, double x)
{
    const int digits = 8 * dtype_bytes(dtype) - iso_is_signed(dtype);
    const uint64_t most = UINT64_MAX >> (64 - digits);
    const double limit = v_float((uint64_t)(1023 + digits) << 52);
    if (x >= limit)
        return most;
    if (!iso_is_signed(dtype))
        return x > 0 ? (uint64_t)x : 0;
    return x > -limit ? (uint64_t)(int64_t)x : x < 0 ? ~most : 0;
}

ISO_MATH uint64_t bits_from_double(iso_dtype dtype, double x)
{
    if (dtype == ISO_F64)
        return v_bits(v_canonical(x));
    if (dtype == ISO_F32)
        return v_bits(v_canonical((float)x));
    if (iso_is_half(dtype))
        return half_pack_canonical(dtype, rounded_to_odd(x), 0);
    return dtype == ISO_BOOL ? x != 0 : saturated(dtype, x);
}

ISO_MATH uint64_t bits_from_integer(iso_dtype dtype, uint64_t value, bool is_signed)
{
    if (dtype == ISO_F32)
        return v_bits(is_signed ? (float)(int64_t)value : (float)value);
    if (!iso_is_float(dtype))
        return dtype == ISO_BOOL ? value != 0 : value;
    /* For 16 bits, a large value keeps of its lowest bits only whether any is set. */
    if (dtype != ISO_F64 && (is_signed && (int64_t)value < 0 ? 0 - value : value) >> 53)
        value = (value | ((value & 0x7ff) + 0x7ff)) & ~UINT64_C(0x7ff);
    const double x = is_signed ? (double)(int64_t)value : (double)value;
    return dtype == ISO_F64 ? v_bits(x) : half_pack(dtype, rounded_to_odd(x), 0);
}

ISO_MATH uint64_t converted(iso_dtype to, iso_dtype from, uint64_t bits)
{
    return iso_is_float(from) ? bits_from_double(to, double_of(from, bits))
                              : bits_from_integer(to, integer_of(from, bits), from != ISO_U64);
}
