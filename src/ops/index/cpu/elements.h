/* Reads and adds to single elements. The includer defines what math/sum.h asks for. */
#pragma once

#include "lanes/simd.h"
#include "runtime/dtype.h"

#include "math/sum.h"

ISO_MATH bool is_narrow(iso_dtype dtype) { return SUM_BITS == 32 && dtype_bytes(dtype) < 4; }

ISO_MATH sum canonical(sum value)
{
#if SUM_FLOAT
    return value != value ? (sum)__builtin_nan("") : value;
#else
    return value;
#endif
}

ISO_MATH sum element(iso_dtype dtype, const void *data, int64_t at)
{
    if (!is_narrow(dtype))
        return ((const sum *)data)[at];
    if (SUM_FLOAT)
        return (sum)half_first(dtype, v_splat_u32(((const uint16_t *)data)[at]))[0];
    return (sum)(dtype == ISO_U8 ? ((const uint8_t *)data)[at] : ((const uint16_t *)data)[at]);
}

ISO_MATH void add_to_element(iso_dtype dtype, void *data, int64_t at, sum total)
{
    total = canonical(element(dtype, data, at) + total);
    if (!is_narrow(dtype))
        ((sum *)data)[at] = total;
    else if (SUM_FLOAT)
        ((uint16_t *)data)[at] =
            (uint16_t)half_pack(dtype, v_splat_f32((float)total), v_splat_f32(0))[0];
    else if (dtype == ISO_U8)
        ((uint8_t *)data)[at] = (uint8_t)total;
    else
        ((uint16_t *)data)[at] = (uint16_t)total;
}
