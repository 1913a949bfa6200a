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

/* A vector is this many quads of 16 bytes. */
enum { QUADS = LANES / 4 };

/* Of QUADS vectors that lie `stride` bytes apart: to[q] gets quad q of each. Loads do the first
 * round of shuffles. */
ISO_MATH void v_load_quads(vf32 *to, const char *from, int64_t stride)
{
    UNROLL
    for (int half = 0; half < 2; half++, from += sizeof(vf32) / 2) {
#if LANES == 16
        const __m512 a = _mm512_insertf32x8(_mm512_castps256_ps512(_mm256_loadu_ps((void *)from)),
                                            _mm256_loadu_ps((void *)(from + stride)), 1);
        const __m512 b =
            _mm512_insertf32x8(_mm512_castps256_ps512(_mm256_loadu_ps((void *)(from + 2 * stride))),
                               _mm256_loadu_ps((void *)(from + 3 * stride)), 1);
        *to++ = _mm512_shuffle_f32x4(a, b, 0x88);
        *to++ = _mm512_shuffle_f32x4(a, b, 0xdd);
#elif LANES == 8
        *to++ = _mm256_loadu2_m128((void *)(from + stride), (void *)from);
#else
        (void)stride;
        if (!half)
            *to = v_load(from);
#endif
    }
}

/* Transposes a square of elements of 4 or 8 bytes. Each row is a vector, `stride` bytes after the
 * one before. */
ISO_MATH void v_load_transposed(vf32 *to, const char *from, int64_t stride, int size)
{
    const int per_quad = 16 / size;
    vf32 rows[4][QUADS];
    UNROLL
    for (int i = 0; i < per_quad; i++)
        v_load_quads(rows[i], from + i * stride, per_quad * stride);
    UNROLL
    for (int q = 0; q < QUADS; q++) {
        if (size == 8) {
            *to++ = (vf32)v_zip_low64((vf64)rows[0][q], (vf64)rows[1][q]);
            *to++ = (vf32)v_zip_high64((vf64)rows[0][q], (vf64)rows[1][q]);
            continue;
        }
        const vf64 low[] = {(vf64)v_zip_low(rows[0][q], rows[1][q]),
                            (vf64)v_zip_low(rows[2][q], rows[3][q])};
        const vf64 high[] = {(vf64)v_zip_high(rows[0][q], rows[1][q]),
                             (vf64)v_zip_high(rows[2][q], rows[3][q])};
        *to++ = (vf32)v_zip_low64(low[0], low[1]);
        *to++ = (vf32)v_zip_high64(low[0], low[1]);
        *to++ = (vf32)v_zip_low64(high[0], high[1]);
        *to++ = (vf32)v_zip_high64(high[0], high[1]);
    }
}
