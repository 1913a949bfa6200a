/* AVX2 with FMA and F16C. */
#pragma once

#define LANES 8
#define REGISTERS 16
#define STREAMS true
#define LANES_F16

#include "lanes/vector.h"

#include <immintrin.h>

/* Only the top bit of each lane counts. */
typedef vi32 vmask;
typedef vi64 vmask64;

ISO_MATH vf32 v_fma_f32(vf32 a, vf32 b, vf32 c) { return _mm256_fmadd_ps(a, b, c); }

/* Both halves convert exactly, so the fma is the only rounding. */
ISO_MATH vf32 v_from_uint_f32(vu32 a)
{
    return v_fma_f32(v_from_i32((vi32)(a >> 16)), v_splat_f32(0x1p16F),
                     v_from_i32((vi32)(a & 0xffff)));
}

ISO_MATH vf32 v_sqrt_f32(vf32 a) { return _mm256_sqrt_ps(a); }
ISO_MATH vf32 v_min_f32(vf32 a, vf32 b) { return _mm256_min_ps(a, b); }
ISO_MATH vf32 v_max_f32(vf32 a, vf32 b) { return _mm256_max_ps(a, b); }
ISO_MATH vmask v_less_f32(vf32 a, vf32 b) { return (vmask)_mm256_cmp_ps(a, b, _CMP_LT_OQ); }
ISO_MATH vmask v_less_u32(vu32 a, vu32 b) { return (vmask)(a < b); }
ISO_MATH vmask v_equal_u32(vu32 a, vu32 b) { return (vmask)(a == b); }
ISO_MATH vmask v_is_nan_f32(vf32 a) { return (vmask)_mm256_cmp_ps(a, a, _CMP_UNORD_Q); }
ISO_MATH vmask v_is_zero_f32(vf32 a) { return (vmask)(a == 0); }
ISO_MATH vf32 v_select_f32(vmask mask, vf32 a, vf32 b)
{
    return _mm256_blendv_ps(b, a, (vf32)mask);
}
ISO_MATH bool v_any_f32(vmask mask) { return _mm256_movemask_ps((vf32)mask) != 0; }
ISO_MATH vu32 v_min_u32(vu32 a, vu32 b) { return (vu32)_mm256_min_epu32((__m256i)a, (__m256i)b); }
ISO_MATH vu32 v_max_u32(vu32 a, vu32 b) { return (vu32)_mm256_max_epu32((__m256i)a, (__m256i)b); }

ISO_MATH vf64 v_fma_f64(vf64 a, vf64 b, vf64 c) { return _mm256_fmadd_pd(a, b, c); }
ISO_MATH vf64 v_sqrt_f64(vf64 a) { return _mm256_sqrt_pd(a); }
ISO_MATH vf64 v_min_f64(vf64 a, vf64 b) { return _mm256_min_pd(a, b); }
ISO_MATH vf64 v_max_f64(vf64 a, vf64 b) { return _mm256_max_pd(a, b); }
ISO_MATH vmask64 v_less_f64(vf64 a, vf64 b) { return (vmask64)(a < b); }
ISO_MATH vmask64 v_is_nan_f64(vf64 a) { return (vmask64)_mm256_cmp_pd(a, a, _CMP_UNORD_Q); }
ISO_MATH vmask64 v_is_zero_f64(vf64 a) { return (vmask64)(a == 0); }
ISO_MATH vmask64 v_less_u64(vu64 a, vu64 b) { return (vmask64)(a < b); }
ISO_MATH vf64 v_select_f64(vmask64 mask, vf64 a, vf64 b)
{
    return _mm256_blendv_pd(b, a, (vf64)mask);
}
ISO_MATH bool v_any_f64(vmask64 mask) { return _mm256_movemask_pd((vf64)mask) != 0; }

ISO_MATH vmask v_differ_f32(vf32 a, vf32 b) { return (vmask)(a != b); }
ISO_MATH vmask64 v_differ_f64(vf64 a, vf64 b) { return (vmask64)(a != b); }

ISO_MATH vf64 v_widen(vf32 a, int part)
{
    return _mm256_cvtps_pd(part ? _mm256_extractf128_ps(a, 1) : _mm256_castps256_ps128(a));
}

ISO_MATH vf32 v_narrow(const vf64 *parts)
{
    return _mm256_set_m128(_mm256_cvtpd_ps(parts[1]), _mm256_cvtpd_ps(parts[0]));
}

ISO_MATH vu32 v_pack_f16(vf32 first, vf32 second)
{
    const __m128i a = _mm256_cvtps_ph(first, _MM_FROUND_TO_NEAREST_INT);
    const __m128i b = _mm256_cvtps_ph(second, _MM_FROUND_TO_NEAREST_INT);
    return (vu32)_mm256_set_m128i(_mm_unpackhi_epi16(a, b), _mm_unpacklo_epi16(a, b));
}

ISO_MATH vf32 v_first_f16(vu32 pair)
{
    const __m256i low = (__m256i)(pair & 0xffff);
    return _mm256_cvtph_ps(
        _mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1)));
}

ISO_MATH vf32 v_pick(vf32 a, vu32 index) { return _mm256_permutevar8x32_ps(a, (__m256i)index); }

/* Shuffles, because microcode against the Downfall attack makes gathers slow. */
ISO_MATH vu32 v_lookup(const uint32_t *table, vu32 index)
{
    const vmask odd = (vmask)(index << 28);
    const vf32 low =
        v_select_f32(odd, v_pick(v_load(table + 8), index), v_pick(v_load(table), index));
    const vf32 high =
        v_select_f32(odd, v_pick(v_load(table + 24), index), v_pick(v_load(table + 16), index));
    return (vu32)v_select_f32((vmask)(index << 27), high, low);
}

ISO_MATH vu64 v_mul_wide(vword a, uint32_t b)
{
    return (vu64)_mm256_mul_epu32((__m256i)a, (__m256i)v_splat_u64(b));
}

ISO_MATH vword v_high(vu64 a) { return (vu64)_mm256_shuffle_epi32((__m256i)a, 0xb1); }

ISO_MATH __m256i v_first_lanes(int count) { return (__m256i)((vi32)v_lane_numbers() < count); }

ISO_MATH vf32 v_load_part(const float *from, int count)
{
    return count == LANES ? v_load(from) : (vf32)_mm256_maskload_ps(from, v_first_lanes(count));
}

ISO_MATH void v_store_part(float *to, vf32 value, int count)
{
    if (count == LANES) /* a masked store is slow on AMD */
        v_store(to, value);
    else
        _mm256_maskstore_ps(to, v_first_lanes(count), value);
}

ISO_MATH void v_stream(float *to, vf32 value) { _mm256_stream_ps(to, value); }
ISO_MATH void v_stream_fence(void) { _mm_sfence(); }

ISO_MATH vf32 v_join(vf32 a, vf32 b, uint32_t skip)
{
    return v_pick(v_select_f32((vmask)(v_lane_numbers() - skip), b, a), v_lane_numbers() + skip);
}

ISO_MATH vu32 v_low_words(vword a, vword b)
{
    return (vu32)_mm256_blend_epi32((__m256i)a, (__m256i)(b << 32), 0xaa);
}

ISO_MATH vf32 v_zip_low(vf32 a, vf32 b) { return _mm256_unpacklo_ps(a, b); }
ISO_MATH vf32 v_zip_high(vf32 a, vf32 b) { return _mm256_unpackhi_ps(a, b); }
ISO_MATH vf64 v_zip_low64(vf64 a, vf64 b) { return _mm256_unpacklo_pd(a, b); }
ISO_MATH vf64 v_zip_high64(vf64 a, vf64 b) { return _mm256_unpackhi_pd(a, b); }

ISO_MATH vf32 v_prefix(vf32 a)
{
    a = _mm256_blend_ps(a, a + (vf32)_mm256_moveldup_ps(a), 0xaa);
    a = _mm256_blend_ps(a, a + (vf32)_mm256_permute_ps(a, 0x55), 0xcc);
    const __m128 fourth = _mm_permute_ps(_mm256_castps256_ps128(a), 0xff);
    return a + (vf32)_mm256_insertf128_ps(v_splat_f32(-0.0F), fourth, 1);
}

ISO_MATH vf32 v_last(vf32 a) { return v_pick(a, v_splat_u32(LANES - 1)); }

ISO_MATH vf32 v_pair_sums(vf32 a, vf32 b)
{
    const vf32 sums = (vf32)_mm256_shuffle_ps(a, b, 0x88) + (vf32)_mm256_shuffle_ps(a, b, 0xdd);
    return (vf32)_mm256_permute4x64_pd((__m256d)sums, 0xd8);
}
