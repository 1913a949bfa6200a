/* Integer operations for the tensor-core step on a CPU. With AVX-512, these need BW as well. */
#pragma once

#include "lanes/simd.h"

/* Two for each lane. */
typedef int16_t vi16 __attribute__((vector_size(4 * LANES)));

ISO_MATH vi16 v_splat_i16(int16_t value) { return value + (vi16){0}; }

#if defined(ISA_avx512)
ISO_MATH vi16 v_max_i16(vi16 a, vi16 b) { return (vi16)_mm512_max_epi16((__m512i)a, (__m512i)b); }
ISO_MATH vi32 v_max_i32(vi32 a, vi32 b) { return (vi32)_mm512_max_epi32((__m512i)a, (__m512i)b); }

/* a == b ? yes : no */
ISO_MATH vi16 v_where_equal_i16(vi16 a, vi16 b, vi16 yes, vi16 no)
{
    return (vi16)_mm512_mask_blend_epi16(_mm512_cmpeq_epi16_mask((__m512i)a, (__m512i)b),
                                         (__m512i)no, (__m512i)yes);
}

ISO_MATH vmask v_is_negative_i32(vi32 a) { return _mm512_movepi32_mask((__m512i)a); }

ISO_MATH vf32 v_from_i32_toward_zero(vi32 a)
{
    return _mm512_maskz_cvt_roundepi32_ps((vmask)-1, (__m512i)a,
                                          _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
}
#else
ISO_MATH vi16 v_where_equal_i16(vi16 a, vi16 b, vi16 yes, vi16 no)
{
    return ((a == b) & yes) | (~(a == b) & no);
}

#if defined(ISA_avx2)
ISO_MATH vi16 v_max_i16(vi16 a, vi16 b) { return (vi16)_mm256_max_epi16((__m256i)a, (__m256i)b); }
ISO_MATH vi32 v_max_i32(vi32 a, vi32 b) { return (vi32)_mm256_max_epi32((__m256i)a, (__m256i)b); }
ISO_MATH vmask v_is_negative_i32(vi32 a) { return a; }
#elif defined(ISA_neon)
ISO_MATH vi16 v_max_i16(vi16 a, vi16 b) { return vmaxq_s16(a, b); }
ISO_MATH vi32 v_max_i32(vi32 a, vi32 b) { return vmaxq_s32(a, b); }
ISO_MATH vmask v_is_negative_i32(vi32 a) { return a >> 31; }
#else
ISO_MATH vi16 v_max_i16(vi16 a, vi16 b) { return ((a > b) & a) | (~(a > b) & b); }
ISO_MATH vi32 v_max_i32(vi32 a, vi32 b) { return ((a > b) & a) | (~(a > b) & b); }
ISO_MATH vmask v_is_negative_i32(vi32 a) { return a >> 31; }
#endif

/* Clearing the 25th bit from the top makes the conversion round toward zero. */
ISO_MATH vf32 v_from_i32_toward_zero(vi32 a)
{
    const vu32 sign = (vu32)(a >> 31);
    const vu32 size = ((vu32)a ^ sign) - sign;
    return v_from_i32((vi32)(((size & ~(size >> 24)) ^ sign) - sign));
}
#endif
