/* Converts runs of 16-bit floats to float32 and back. */
#pragma once

#include "lanes/halves.h"
#include "math/floats.h"

/* Each of these converts 2 * LANES values. */
#ifdef LANES_HALVES
ISO_MATH void widen_halves(char *to, const char *from, iso_dtype dtype)
{
    const vf32 first = v_load_halves(from, dtype == ISO_F16);
    const vf32 second = v_load_halves(from + sizeof first / 2, dtype == ISO_F16);
    v_store(to, first);
    v_store(to + sizeof first, second);
}

ISO_MATH void narrow_halves(char *to, const char *from, iso_dtype dtype)
{
    v_store_halves(to, v_load(from), v_load(from + sizeof(vf32)), dtype == ISO_F16);
}
#else
ISO_MATH void widen_halves(char *to, const char *from, iso_dtype dtype)
{
    const vu32 lane = v_lane_numbers();
    const vu32 pairs =
        v_bits(v_pick(v_load(from), lane / 4 * 2 + lane % 2 + (lane & 2) * (LANES / 4)));
    const vf32 first = half_first(dtype, pairs);
    const vf32 second = half_second(dtype, pairs);
    v_store(to, v_zip_low(first, second));
    v_store(to + sizeof first, v_zip_high(first, second));
}

ISO_MATH void narrow_halves(char *to, const char *from, iso_dtype dtype)
{
    const vu64 a = (vu64)v_load(from);
    const vu64 b = (vu64)v_load(from + sizeof a);
    const vu32 pairs =
        half_pack(dtype, v_float(v_low_words(a, b)), v_float(v_low_words(v_high(a), v_high(b))));
    const vu32 lane = v_lane_numbers();
    v_store(to, v_pick(v_float(pairs), lane * 2 % LANES + lane / (LANES / 2)));
}
#endif

/* To narrow, NaNs must be F32_NAN, and `to` may be `from`. */
ISO_MATH void convert_halves(char *to, const char *from, iso_dtype dtype, bool widens,
                             int64_t count)
{
    enum { STEP = 2 * LANES };
    const int64_t to_size = widens ? 4 : 2;
    const int64_t from_size = widens ? 2 : 4;
    for (; count >= STEP; count -= STEP, to += STEP * to_size, from += STEP * from_size)
        widens ? widen_halves(to, from, dtype) : narrow_halves(to, from, dtype);
    if (count <= 0)
        return;
    char rest[4 * STEP] = {0};
    memcpy(rest, from, (size_t)(count * from_size));
    widens ? widen_halves(rest, rest, dtype) : narrow_halves(rest, rest, dtype);
    memcpy(to, rest, (size_t)(count * to_size));
}
