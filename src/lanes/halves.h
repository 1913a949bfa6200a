/* Moves 2 * LANES neighbouring 16-bit floats to two vectors of float32, and back. A set that has a
 * quick way defines LANES_HALVES. To narrow, NaNs must be F32_NAN. */
#pragma once

#include "lanes/simd.h"

#if defined(ISA_avx512)
#define LANES_HALVES

ISO_MATH vf32 v_load_halves(const void *from, bool is_f16)
{
    const __m256i halves = _mm256_loadu_si256(from);
    return is_f16 ? (vf32)_mm512_cvtph_ps(halves)
                  : (vf32)((vu32)_mm512_cvtepu16_epi32(halves) << 16);
}

/* The high half of each lane is its nearest bfloat16. */
ISO_MATH __m512i v_rounded_high(vf32 a)
{
    const __m512i low = (__m512i)((vu32)a + 0x7fff);
    const __mmask16 odd = _mm512_test_epi32_mask((__m512i)a, _mm512_set1_epi32(0x10000));
    return _mm512_mask_add_epi32(low, odd, low, _mm512_set1_epi32(1));
}

ISO_MATH void v_store_halves(void *to, vf32 a, vf32 b, bool is_f16)
{
    if (is_f16) {
        _mm256_storeu_si256(to, _mm512_cvtps_ph(a, _MM_FROUND_TO_NEAREST_INT));
        _mm256_storeu_si256((__m256i *)to + 1, _mm512_cvtps_ph(b, _MM_FROUND_TO_NEAREST_INT));
        return;
    }
    const __m512i first = v_rounded_high(a);
    const __m512i second = v_rounded_high(b);
    const vu32 even =
        (vu32)_mm512_permutex2var_epi32(first, (__m512i)(2 * v_lane_numbers()), second);
    const vu32 odd =
        (vu32)_mm512_permutex2var_epi32(first, (__m512i)(2 * v_lane_numbers() + 1), second);
    v_store(to, (vf32)(even >> 16 | (odd & 0xffff0000U)));
}
#elif defined(ISA_avx2)
#define LANES_HALVES

ISO_MATH vf32 v_load_halves(const void *from, bool is_f16)
{
    const __m128i halves = _mm_loadu_si128(from);
    return is_f16 ? (vf32)_mm256_cvtph_ps(halves)
                  : (vf32)((vu32)_mm256_cvtepu16_epi32(halves) << 16);
}

/* The low half of each lane is its nearest bfloat16. */
ISO_MATH __m256i v_rounded_low(vf32 a)
{
    return (__m256i)(((vu32)a + 0x7fff + ((vu32)a >> 16 & 1)) >> 16);
}

ISO_MATH void v_store_halves(void *to, vf32 a, vf32 b, bool is_f16)
{
    if (is_f16) {
        _mm_storeu_si128(to, _mm256_cvtps_ph(a, _MM_FROUND_TO_NEAREST_INT));
        _mm_storeu_si128((__m128i *)to + 1, _mm256_cvtps_ph(b, _MM_FROUND_TO_NEAREST_INT));
        return;
    }
    const __m256i packed = _mm256_packus_epi32(v_rounded_low(a), v_rounded_low(b));
    _mm256_storeu_si256(to, _mm256_permute4x64_epi64(packed, 0xd8));
}
#endif
