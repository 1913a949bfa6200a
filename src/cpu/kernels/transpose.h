/* Transposes a square of values in registers. */
#pragma once

#include "lanes/simd.h"

/* The even groups of 16 bytes of a and then of b, or the odd ones. */
ISO_MATH vf32 alternate_groups(vf32 a, vf32 b, bool odd)
{
#if LANES == 16
    return odd ? _mm512_shuffle_f32x4(a, b, 0xdd) : _mm512_shuffle_f32x4(a, b, 0x88);
#elif LANES == 8
    return odd ? _mm256_permute2f128_ps(a, b, 0x31) : _mm256_permute2f128_ps(a, b, 0x20);
#else
    return odd ? b : a;
#endif
}

/* x has as many vectors as a vector has values of `size` bytes, which is 4 or 8. */
ISO_MATH void transpose_square(vf32 *x, int size)
{
    const int count = 4 * LANES / size;
    const int in_group = 16 / size;
    vf32 y[LANES];
    UNROLL
    for (int i = 0; size == 4 && i < count; i += 4) {
        const vf32 zipped[] = {v_zip_low(x[i], x[i + 1]), v_zip_low(x[i + 2], x[i + 3]),
                               v_zip_high(x[i], x[i + 1]), v_zip_high(x[i + 2], x[i + 3])};
        UNROLL
        for (int j = 0; j < 4; j++)
            x[i + j] = zipped[j];
    }
    UNROLL
    for (int i = 0; i < count; i += 2) {
        const vf64 low = v_zip_low64((vf64)x[i], (vf64)x[i + 1]);
        x[i + 1] = (vf32)v_zip_high64((vf64)x[i], (vf64)x[i + 1]);
        x[i] = (vf32)low;
    }
    UNROLL
    for (int groups = LANES / 4; groups > 1; groups /= 2) {
        UNROLL
        for (int i = 0; i < count; i++) {
            const int from = i % (count / 2) / in_group * 2 * in_group + i % in_group;
            y[i] = alternate_groups(x[from], x[from + in_group], i >= count / 2);
        }
        UNROLL
        for (int i = 0; i < count; i++)
            x[i] = y[i];
    }
}
