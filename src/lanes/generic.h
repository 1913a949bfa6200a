/* Plain C, for any CPU. Without an fma instruction, libm's exact one stands in. */
#pragma once

#define REGISTERS 16

#include "lanes/four_lanes.h"

#include <math.h>

ISO_MATH vf32 v_fma_f32(vf32 a, vf32 b, vf32 c)
{
    return (vf32){fmaf(a[0], b[0], c[0]), fmaf(a[1], b[1], c[1]), fmaf(a[2], b[2], c[2]),
                  fmaf(a[3], b[3], c[3])};
}

ISO_MATH vf32 v_sqrt_f32(vf32 a)
{
    return (vf32){sqrtf(a[0]), sqrtf(a[1]), sqrtf(a[2]), sqrtf(a[3])};
}

ISO_MATH vf64 v_fma_f64(vf64 a, vf64 b, vf64 c)
{
    return (vf64){fma(a[0], b[0], c[0]), fma(a[1], b[1], c[1])};
}
ISO_MATH vf64 v_sqrt_f64(vf64 a) { return (vf64){sqrt(a[0]), sqrt(a[1])}; }

ISO_MATH vu32 v_lookup(const uint32_t *table, vu32 index)
{
    index &= 31;
    return (vu32){table[index[0]], table[index[1]], table[index[2]], table[index[3]]};
}

ISO_MATH vu64 v_mul_wide(vword a, uint32_t b) { return (a & 0xffffffffU) * b; }
