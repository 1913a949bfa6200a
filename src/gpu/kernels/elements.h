/* Moves and converts values whose dtype is known only when the kernel runs. */
#pragma once

#include "gpu/kernels/pack.h"
#include "math/convert.h"

using bytes16 = pack<uint32_t, 4>;

DEVICE uint64_t load_bits(const void *from, uint32_t size)
{
    if (size >= 4)
        return size == 4 ? *(const uint32_t *)from : *(const uint64_t *)from;
    return size == 2 ? *(const uint16_t *)from : *(const uint8_t *)from;
}

DEVICE void store_bits(void *to, uint32_t size, uint64_t bits)
{
    if (size == 8)
        *(uint64_t *)to = bits;
    else if (size == 4)
        *(uint32_t *)to = (uint32_t)bits;
    else if (size == 2)
        *(uint16_t *)to = (uint16_t)bits;
    else
        *(uint8_t *)to = (uint8_t)bits;
}

/* As `converted`. Between 16 and 32 bits it needs no float64, which is slow on many cards. */
DEVICE uint64_t converted_quickly(iso_dtype to, iso_dtype from, uint64_t bits)
{
    if (to == ISO_F32 && iso_is_half(from))
        return v_bits(v_canonical(half_first(from, (uint32_t)bits)));
    if (from == ISO_F32 && iso_is_half(to))
        return half_pack_canonical(to, v_float((uint32_t)bits), 0);
    return converted(to, from, bits);
}
