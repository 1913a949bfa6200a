/* AArch64 Advanced SIMD. */
#pragma once

#define REGISTERS 32
#define LANES_F16
#define LANES_FROM_U64

#include "lanes/four_lanes.h"

#include <arm_neon.h>

ISO_MATH vf32 v_fma_f32(vf32 a, vf32 b, vf32 c) { return vfmaq_f32(c, a, b); }
ISO_MATH vf32 v_sqrt_f32(vf32 a) { return vsqrtq_f32(a); }
ISO_MATH vf64 v_from_uint_f64(vu64 a) { return vcvtq_f64_u64(a); }
ISO_MATH vf64 v_fma_f64(vf64 a, vf64 b, vf64 c) { return vfmaq_f64(c, a, b); }
ISO_MATH vf64 v_sqrt_f64(vf64 a) { return vsqrtq_f64(a); }

ISO_MATH vu32 v_pack_f16(vf32 first, vf32 second)
{
    return vmovl_u16((uint16x4_t)vcvt_f16_f32(first)) |
           vshll_n_u16((uint16x4_t)vcvt_f16_f32(second), 16);
}

ISO_MATH vf32 v_first_f16(vu32 pair) { return vcvt_f32_f16((float16x4_t)vmovn_u32(pair)); }

/* A byte lookup covers 16 words, and leaves a lane alone if its index is past them. */
ISO_MATH vu32 v_lookup(const uint32_t *table, vu32 index)
{
    const uint8x16_t bytes = (uint8x16_t)((index & 31) * 0x04040404U + 0x03020100U);
    const uint8x16_t low = vqtbl4q_u8(vld1q_u8_x4((const uint8_t *)table), bytes);
    return (vu32)vqtbx4q_u8(low, vld1q_u8_x4((const uint8_t *)(table + 16)), bytes ^ 64);
}

ISO_MATH vu64 v_mul_wide(vword a, uint32_t b) { return vmull_n_u32(vmovn_u64(a), b); }
