/* The types that a scan's sums are kept in: float, double, uint32_t and uint64_t. */
#pragma once

#include "gpu/kernels/sums.h"
#include "ops/scan/gpu/arguments.h"

template <class Sum> constexpr int held_bits = SCAN_HELD_BITS - (sizeof(Sum) == 8);
template <class Sum> constexpr int held_count = 1 << held_bits<Sum>;
template <class Sum> constexpr int quad_count = 16 / sizeof(Sum);

template <class T, int WIDTH> DEVICE pack<T, WIDTH> reversed_if(pack<T, WIDTH> values, bool flipped)
{
    pack<T, WIDTH> result;
    UNROLL
    for (int k = 0; k < WIDTH; k++)
        result.v[k] = flipped ? values.v[WIDTH - 1 - k] : values.v[k];
    return result;
}

/* An element of x, as a sum. Raw is the unsigned type of its size. */
template <class Sum, bool F16, class Raw> DEVICE Sum widened(const gpu_scan_args &args, Raw raw)
{
    if constexpr (sizeof raw == sizeof(Sum)) {
        return same_bits<Sum>(raw);
    } else if constexpr (is_float<Sum>) {
        return sizeof raw == 4 ? v_float((uint32_t)raw) : half_first(F16 ? ISO_F16 : ISO_BF16, raw);
    } else {
        const uint32_t value = sizeof raw == 1 ? v_min_u32(raw, args.x_most) : raw;
        return (Sum)(value ^ args.x_sign) - args.x_sign;
    }
}

/* Sums, as elements of y. */
template <class Raw, bool F16, class Sum, int COUNT>
DEVICE pack<Raw, COUNT> narrowed(pack<Sum, COUNT> sums)
{
    pack<Raw, COUNT> raw;
    if constexpr (sizeof(Raw) == sizeof(Sum)) {
        raw = same_bits<pack<Raw, COUNT>>(sums);
    } else if constexpr (!is_float<Sum>) {
        UNROLL
        for (int i = 0; i < COUNT; i++)
            raw.v[i] = (Raw)sums.v[i];
    } else if constexpr (COUNT == 1) {
        raw.v[0] = (Raw)half_pack_canonical(F16 ? ISO_F16 : ISO_BF16, sums.v[0], 0);
    } else {
        pack<uint32_t, COUNT / 2> pairs;
        UNROLL
        for (size_t i = 0; i < COUNT / 2; i++)
            pairs.v[i] =
                half_pack_canonical(F16 ? ISO_F16 : ISO_BF16, sums.v[2 * i], sums.v[2 * i + 1]);
        raw = same_bits<pack<Raw, COUNT>>(pairs);
    }
    return raw;
}
