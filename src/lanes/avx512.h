/* AVX-512 F and DQ. */
#pragma once

#define LANES 16
#define REGISTERS 32
#define STREAMS true
#define LANES_F16
#define LANES_FROM_U64
#define LANES_MAX_U64
#define LANES_SCALE
#define LANES_ESTIMATES

#include "lanes/vector.h"

#include <immintrin.h>

typedef __mmask16 vmask;
typedef __mmask8 vmask64;

ISO_MATH vf32 v_from_uint_f32(vu32 a) { return _mm512_cvtepu32_ps((__m512i)a); }
ISO_MATH vf32 v_fma_f32(vf32 a, vf32 b, vf32 c) { return _mm512_fmadd_ps(a, b, c); }
ISO_MATH vf32 v_sqrt_f32(vf32 a) { return _mm512_sqrt_ps(a); }
ISO_MATH vf32 v_min_f32(vf32 a, vf32 b) { return _mm512_min_ps(a, b); }
ISO_MATH vf32 v_max_f32(vf32 a, vf32 b) { return _mm512_max_ps(a, b); }
ISO_MATH vmask v_less_f32(vf32 a, vf32 b) { return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ); }
ISO_MATH vmask v_less_u32(vu32 a, vu32 b)
{
    return _mm512_cmplt_epu32_mask((__m512i)a, (__m512i)b);
}
ISO_MATH vmask v_equal_u32(vu32 a, vu32 b)
{
    return _mm512_cmpeq_epu32_mask((__m512i)a, (__m512i)b);
}
ISO_MATH vmask v_is_nan_f32(vf32 a) { return _mm512_cmp_ps_mask(a, a, _CMP_UNORD_Q); }
ISO_MATH vmask v_is_zero_f32(vf32 a) { return _mm512_cmp_ps_mask(a, v_splat_f32(0), _CMP_EQ_OQ); }
ISO_MATH vf32 v_select_f32(vmask mask, vf32 a, vf32 b) { return _mm512_mask_blend_ps(mask, b, a); }
ISO_MATH bool v_any_f32(vmask mask) { return mask != 0; }
ISO_MATH vu32 v_min_u32(vu32 a, vu32 b) { return (vu32)_mm512_min_epu32((__m512i)a, (__m512i)b); }
ISO_MATH vu32 v_max_u32(vu32 a, vu32 b) { return (vu32)_mm512_max_epu32((__m512i)a, (__m512i)b); }

ISO_MATH vf64 v_from_uint_f64(vu64 a) { return _mm512_cvtepu64_pd((__m512i)a); }
ISO_MATH vf64 v_fma_f64(vf64 a, vf64 b, vf64 c) { return _mm512_fmadd_pd(a, b, c); }
ISO_MATH vf64 v_sqrt_f64(vf64 a) { return _mm512_sqrt_pd(a); }
ISO_MATH vf64 v_min_f64(vf64 a, vf64 b) { return _mm512_min_pd(a, b); }
ISO_MATH vf64 v_max_f64(vf64 a, vf64 b) { return _mm512_max_pd(a, b); }
ISO_MATH vmask64 v_less_f64(vf64 a, vf64 b) { return _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ); }
ISO_MATH vmask64 v_is_nan_f64(vf64 a) { return _mm512_cmp_pd_mask(a, a, _CMP_UNORD_Q); }
ISO_MATH vmask64 v_is_zero_f64(vf64 a) { return _mm512_cmp_pd_mask(a, v_splat_f64(0), _CMP_EQ_OQ); }
ISO_MATH vu64 v_max_u64(vu64 a, vu64 b) { return (vu64)_mm512_max_epu64((__m512i)a, (__m512i)b); }
ISO_MATH vmask64 v_less_u64(vu64 a, vu64 b)
{
    return _mm512_cmplt_epu64_mask((__m512i)a, (__m512i)b);
}
ISO_MATH vf64 v_select_f64(vmask64 mask, vf64 a, vf64 b)
{
    return _mm512_mask_blend_pd(mask, b, a);
}
ISO_MATH bool v_any_f64(vmask64 mask) { return mask != 0; }

ISO_MATH vmask v_differ_f32(vf32 a, vf32 b) { return _mm512_cmp_ps_mask(a, b, _CMP_NEQ_UQ); }
ISO_MATH vmask64 v_differ_f64(vf64 a, vf64 b) { return _mm512_cmp_pd_mask(a, b, _CMP_NEQ_UQ); }
ISO_MATH vf32 v_scale_f32(vf32 a, vf32 k) { return _mm512_scalef_ps(a, k); }
ISO_MATH vf64 v_scale_f64(vf64 a, vf64 k) { return _mm512_scalef_pd(a, k); }

ISO_MATH vf64 v_widen(vf32 a, int part)
{
    return _mm512_cvtps_pd(part ? _mm512_extractf32x8_ps(a, 1) : _mm512_castps512_ps256(a));
}

ISO_MATH vf32 v_narrow(const vf64 *parts)
{
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(parts[0])),
                              _mm512_cvtpd_ps(parts[1]), 1);
}

/* The instructions give 14 bits, and one step doubles that. */
ISO_MATH vf32 v_reciprocal_estimate_f32(vf32 a)
{
    const vf32 rough = _mm512_rcp14_ps(a);
    return v_fma_f32(v_fma_f32(-a, rough, v_splat_f32(1)), rough, rough);
}

ISO_MATH vf32 v_rsqrt_estimate_f32(vf32 a)
{
    const vf32 rough = _mm512_rsqrt14_ps(a);
    return v_fma_f32(v_fma_f32(-a * rough, rough, v_splat_f32(1)), 0.5F * rough, rough);
}

ISO_MATH vf64 v_rough_reciprocal(vf64 a) { return _mm512_rcp14_pd(a); }
ISO_MATH vf64 v_rough_rsqrt(vf64 a) { return _mm512_rsqrt14_pd(a); }

ISO_MATH vu32 v_pack_f16(vf32 first, vf32 second)
{
    const __m256i a = _mm512_cvtps_ph(first, _MM_FROUND_TO_NEAREST_INT);
    const __m256i b = _mm512_cvtps_ph(second, _MM_FROUND_TO_NEAREST_INT);
    return (vu32)_mm512_cvtepu16_epi32(a) | (vu32)_mm512_cvtepu16_epi32(b) << 16;
}

ISO_MATH vf32 v_first_f16(vu32 pair)
{
    return _mm512_cvtph_ps(_mm512_cvtepi32_epi16((__m512i)pair));
}

ISO_MATH vu32 v_lookup(const uint32_t *table, vu32 index)
{
    return (vu32)_mm512_permutex2var_ps(v_load(table), (__m512i)index, v_load(table + LANES));
}

ISO_MATH vu64 v_mul_wide(vword a, uint32_t b)
{
    return (vu64)_mm512_mul_epu32((__m512i)a, (__m512i)v_splat_u64(b));
}

/* A shuffle runs on another port than the multiplies; a shift would not. */
ISO_MATH vword v_high(vu64 a) { return (vu64)_mm512_shuffle_epi32((__m512i)a, _MM_PERM_CDAB); }

ISO_MATH vf32 v_load_part(const float *from, int count)
{
    return _mm512_maskz_loadu_ps((vmask)((1U << count) - 1), from);
}

ISO_MATH void v_store_part(float *to, vf32 value, int count)
{
    _mm512_mask_storeu_ps(to, (vmask)((1U << count) - 1), value);
}

ISO_MATH void v_stream(float *to, vf32 value) { _mm512_stream_ps(to, value); }
ISO_MATH void v_stream_fence(void) { _mm_sfence(); }

ISO_MATH vf32 v_join(vf32 a, vf32 b, uint32_t skip)
{
    return _mm512_permutex2var_ps(a, (__m512i)(v_lane_numbers() + skip), b);
}

ISO_MATH vu32 v_low_words(vword a, vword b)
{
    return (vu32)_mm512_mask_shuffle_epi32((__m512i)a, 0xaaaa, (__m512i)b, _MM_PERM_CDAB);
}

ISO_MATH vf32 v_zip_low(vf32 a, vf32 b) { return _mm512_unpacklo_ps(a, b); }
ISO_MATH vf32 v_zip_high(vf32 a, vf32 b) { return _mm512_unpackhi_ps(a, b); }
ISO_MATH vf64 v_zip_low64(vf64 a, vf64 b) { return _mm512_unpacklo_pd(a, b); }
ISO_MATH vf64 v_zip_high64(vf64 a, vf64 b) { return _mm512_unpackhi_pd(a, b); }

ISO_MATH vf32 v_pick(vf32 a, vu32 index) { return _mm512_permutexvar_ps((__m512i)index, a); }

ISO_MATH vf32 v_prefix(vf32 a)
{
    a = _mm512_mask_add_ps(a, 0xaaaa, a, _mm512_moveldup_ps(a));
    a = _mm512_mask_add_ps(a, 0xcccc, a, _mm512_permute_ps(a, 0x55));
    a = _mm512_mask_add_ps(a, 0xf0f0, a, v_pick(a, (v_lane_numbers() & 8) + 3));
    return _mm512_mask_add_ps(a, 0xff00, a, v_pick(a, v_splat_u32(7)));
}

ISO_MATH vf32 v_last(vf32 a) { return v_pick(a, v_splat_u32(LANES - 1)); }

ISO_MATH vf32 v_pair_sums(vf32 a, vf32 b)
{
    const vu32 even = v_lane_numbers() * 2;
    return (vf32)_mm512_permutex2var_ps(a, (__m512i)even, b) +
           (vf32)_mm512_permutex2var_ps(a, (__m512i)(even + 1), b);
}
