/* Loads for kernels that walk matrices on a CPU. No address needs any alignment. */
#pragma once

#include "lanes/simd.h"

/* The first `bytes` of a vector, an even number. The rest are 0. */
ISO_MATH vf32 v_load_bytes(const char *from, int bytes)
{
#if LANES == 4
    vf32 result = {0};
    memcpy(&result, from, (size_t)bytes);
    return result;
#else
    const vf32 words = v_load_part((const float *)from, bytes / 4);
    if (bytes % 4 == 0)
        return words;
    uint16_t last = 0;
    memcpy(&last, from + bytes - 2, sizeof last);
    return v_select(v_equal(v_lane_numbers(), (uint32_t)bytes / 4), v_float(v_splat_u32(last)),
                    words);
#endif
}

/* LANES values of 16 bits, each in the low half of its lane. */
ISO_MATH vu32 v_load_u16(const void *from)
{
#if LANES == 16
    return (vu32)_mm512_cvtepu16_epi32(_mm256_loadu_si256(from));
#elif LANES == 8
    return (vu32)_mm256_cvtepu16_epi32(_mm_loadu_si128(from));
#else
    uint16_t __attribute__((vector_size(2 * LANES))) values;
    memcpy(&values, from, sizeof values);
    return __builtin_convertvector(values, vu32);
#endif
}

#if LANES > 4
#define LANES_LOAD_F16
ISO_MATH vf32 v_load_f16(const void *from)
{
#if LANES == 16
    return _mm512_cvtph_ps(_mm256_loadu_si256(from));
#else
    return _mm256_cvtph_ps(_mm_loadu_si128(from));
#endif
}
#endif

/* The same address, from a register. Otherwise gcc keeps the address of each row of a square for a
 * whole loop, and runs out of registers. */
ISO_MATH const char *opaque_address(const void *address)
{
    __asm__("" : "+r"(address));
    return address;
}

/* Transposes the 16-byte quarters or halves of the vectors x[0], x[step], ... */
ISO_MATH void v_transpose_quads(vf32 *x, int64_t step)
{
#if LANES == 16
    const vf32 even[] = {_mm512_shuffle_f32x4(x[0], x[step], 0x88),
                         _mm512_shuffle_f32x4(x[2 * step], x[3 * step], 0x88)};
    const vf32 odd[] = {_mm512_shuffle_f32x4(x[0], x[step], 0xdd),
                        _mm512_shuffle_f32x4(x[2 * step], x[3 * step], 0xdd)};
    x[0] = _mm512_shuffle_f32x4(even[0], even[1], 0x88);
    x[step] = _mm512_shuffle_f32x4(odd[0], odd[1], 0x88);
    x[2 * step] = _mm512_shuffle_f32x4(even[0], even[1], 0xdd);
    x[3 * step] = _mm512_shuffle_f32x4(odd[0], odd[1], 0xdd);
#elif LANES == 8
    const vf32 low = _mm256_permute2f128_ps(x[0], x[step], 0x20);
    x[step] = _mm256_permute2f128_ps(x[0], x[step], 0x31);
    x[0] = low;
#else
    (void)x;
    (void)step;
#endif
}

/* Transposes a square of elements of 4 or 8 bytes, which has a vector for each row. */
ISO_MATH void v_transpose(vf32 *x, int size)
{
    const int per_quad = 16 / size;
    UNROLL
    for (int q = 0; q < LANES / 4; q++) {
        vf32 *rows = x + (int64_t)q * per_quad;
        if (size == 8) {
            const vf64 low = v_zip_low64((vf64)rows[0], (vf64)rows[1]);
            rows[1] = (vf32)v_zip_high64((vf64)rows[0], (vf64)rows[1]);
            rows[0] = (vf32)low;
            continue;
        }
        const vf64 low[] = {(vf64)v_zip_low(rows[0], rows[1]), (vf64)v_zip_low(rows[2], rows[3])};
        const vf64 high[] = {(vf64)v_zip_high(rows[0], rows[1]),
                             (vf64)v_zip_high(rows[2], rows[3])};
        rows[0] = (vf32)v_zip_low64(low[0], low[1]);
        rows[1] = (vf32)v_zip_high64(low[0], low[1]);
        rows[2] = (vf32)v_zip_low64(high[0], high[1]);
        rows[3] = (vf32)v_zip_high64(high[0], high[1]);
    }
    UNROLL
    for (int i = 0; i < per_quad; i++)
        v_transpose_quads(x + i, per_quad);
}
