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
    return to == from ? bits : converted(to, from, bits);
}

/* Converts the values at the start of a slot, in place. They are as many as it holds Words. */
template <class Word> DEVICE void convert_each(bytes16 *slot, iso_dtype to, iso_dtype from)
{
    constexpr uint32_t WIDTH = 16 / sizeof(Word);
    const auto to_size = (uint32_t)dtype_bytes(to);
    const auto from_size = (uint32_t)dtype_bytes(from);
    NO_UNROLL
    for (uint32_t step = 0; step < WIDTH; step++) {
        const size_t i = to_size > from_size ? WIDTH - 1 - step : step;
        store_bits((char *)slot + i * to_size, to_size,
                   converted(to, from, load_bits((char *)slot + i * from_size, from_size)));
    }
}

/* The same, and quicker between 16 and 32 bits. */
template <class Word> DEVICE void convert_slot(bytes16 *slot, iso_dtype to, iso_dtype from)
{
    if (sizeof(Word) == 4 && to == ISO_F32 && iso_is_half(from)) {
        const auto pairs = *(const pack<uint32_t, 2> *)slot;
        UNROLL
        for (int i = 0; i < 4; i++)
            slot->v[i] = v_bits(v_canonical(i % 2 ? half_second(from, pairs.v[i / 2])
                                                  : half_first(from, pairs.v[i / 2])));
    } else if (sizeof(Word) == 4 && from == ISO_F32 && iso_is_half(to)) {
        const auto x = same_bits<pack<float, 4>>(*slot);
        *(pack<uint32_t, 2> *)slot = {
            {half_pack_canonical(to, x.v[0], x.v[1]), half_pack_canonical(to, x.v[2], x.v[3])}};
    } else {
        convert_each<Word>(slot, to, from);
    }
}
