/* float16 and bfloat16. A lane holds a pair, the first in its low half. Rounding is to nearest.
 * A set of lanes that has instructions for a format defines LANES_F16 or LANES_BF16. */
#pragma once

#include "math/f32.h"

#include <isobit/runtime.h>

#ifndef LANES_F16
ISO_MATH vu32 f16_bits(vf32 x)
{
    const vu32 size = v_bits(x) & ~F32_SIGN;
    const vu32 subnormal = v_bits(v_float(size) + 0.5F) - 0x3f000000U;
    const vu32 normal = (size - (112U << 23) + 0xfff + (size >> 13 & 1)) >> 13;
    vu32 bits = v_select(v_less(size, 113U << 23), subnormal, normal);
    bits = v_select(v_less(size, 143U << 23), bits, 0x7c00);
    return v_select(v_is_nan(x), v_splat_u32(0x7e00), bits) | (v_bits(x) >> 16 & 0x8000);
}

ISO_MATH vu32 v_pack_f16(vf32 first, vf32 second)
{
    return f16_bits(first) | f16_bits(second) << 16;
}

ISO_MATH vf32 v_first_f16(vu32 pair)
{
    const vu32 size = (pair & 0x7fff) << 13;
    const vu32 bits = v_select(v_less(size, 0x7c00U << 13), v_bits(v_float(size) * 0x1p112F),
                               size | F32_EXPONENT);
    return v_float(bits | (pair << 16 & F32_SIGN));
}
#endif

#ifndef LANES_BF16
/* Of NaNs, only F32_NAN is sure to stay one. */
ISO_MATH vu32 v_pack_bf16(vf32 first, vf32 second)
{
    const vu32 low = v_bits(first) + 0x7fff + (v_bits(first) >> 16 & 1);
    const vu32 high = v_bits(second) + 0x7fff + (v_bits(second) >> 16 & 1);
    return low >> 16 | (high & 0xffff0000U);
}
#endif

ISO_MATH vu32 half_pack(iso_dtype dtype, vf32 first, vf32 second)
{
    return dtype == ISO_F16 ? v_pack_f16(first, second) : v_pack_bf16(first, second);
}

/* Any NaN becomes the positive quiet one. */
ISO_MATH vu32 half_pack_canonical(iso_dtype dtype, vf32 first, vf32 second)
{
    const vu32 pair = half_pack(dtype, first, second);
    if (!v_rare(v_is_nan(first) | v_is_nan(second)))
        return pair;
    const uint32_t nan = dtype == ISO_F16 ? 0x7e00 : 0x7fc0;
    const vu32 low = v_select(v_is_nan(first), v_and_or(pair, 0xffff0000U, nan), pair);
    return v_select(v_is_nan(second), v_and_or(low, 0xffff, nan << 16), low);
}

ISO_MATH vf32 half_first(iso_dtype dtype, vu32 pair)
{
    return dtype == ISO_F16 ? v_first_f16(pair) : v_float(pair << 16);
}

ISO_MATH vf32 half_second(iso_dtype dtype, vu32 pair)
{
    return dtype == ISO_F16 ? v_first_f16(pair >> 16) : v_float(pair & 0xffff0000U);
}

/* The nearest value of a dtype that is worked on in float32. */
ISO_MATH vf32 v_rounded_f32(iso_dtype dtype, vf32 x)
{
    return dtype == ISO_F32 ? x : half_first(dtype, half_pack(dtype, x, v_splat_f32(0)));
}
