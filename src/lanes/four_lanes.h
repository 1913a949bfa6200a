/* What the generic and NEON paths share: four lanes, left to the compiler. */
#pragma once

#define LANES 4
#define STREAMS false

#include "lanes/vector.h"

typedef vi32 vmask;
typedef vi64 vmask64;

ISO_MATH vf32 v_from_uint_f32(vu32 a) { return __builtin_convertvector(a, vf32); }
ISO_MATH vmask v_less_f32(vf32 a, vf32 b) { return a < b; }
ISO_MATH vmask v_less_u32(vu32 a, vu32 b) { return a < b; }
ISO_MATH vmask v_equal_u32(vu32 a, vu32 b) { return a == b; }
ISO_MATH vmask v_is_zero_f32(vf32 a) { return a == 0; }
ISO_MATH vmask v_is_nan_f32(vf32 a) { return ((vu32)a & 0x7fffffffU) > 0x7f800000U; }

ISO_MATH vf32 v_select_f32(vmask mask, vf32 a, vf32 b)
{
    return (vf32)((mask & (vi32)a) | (~mask & (vi32)b));
}

ISO_MATH vf32 v_min_f32(vf32 a, vf32 b) { return v_select_f32(a < b, a, b); }
ISO_MATH vf32 v_max_f32(vf32 a, vf32 b) { return v_select_f32(a > b, a, b); }
ISO_MATH vu32 v_min_u32(vu32 a, vu32 b) { return (vu32)v_select_f32(a < b, (vf32)a, (vf32)b); }
ISO_MATH vu32 v_max_u32(vu32 a, vu32 b) { return (vu32)v_select_f32(a > b, (vf32)a, (vf32)b); }
ISO_MATH bool v_any_f32(vmask mask) { return (((vu64)mask)[0] | ((vu64)mask)[1]) != 0; }
ISO_MATH vword v_high(vu64 a) { return a >> 32; }

ISO_MATH vmask64 v_less_f64(vf64 a, vf64 b) { return (vmask64)(a < b); }
ISO_MATH vmask64 v_is_nan_f64(vf64 a) { return (vmask64)((vu64)a << 1 > 0xffe0000000000000U); }
ISO_MATH vmask64 v_is_zero_f64(vf64 a) { return (vmask64)(a == 0); }
ISO_MATH vmask64 v_less_u64(vu64 a, vu64 b) { return (vmask64)(a < b); }
ISO_MATH vf64 v_select_f64(vmask64 mask, vf64 a, vf64 b)
{
    return (vf64)v_select_f32((vmask)mask, (vf32)a, (vf32)b);
}
ISO_MATH vf64 v_min_f64(vf64 a, vf64 b) { return v_select_f64(v_less_f64(a, b), a, b); }
ISO_MATH vf64 v_max_f64(vf64 a, vf64 b) { return v_select_f64(v_less_f64(b, a), a, b); }
ISO_MATH bool v_any_f64(vmask64 mask) { return v_any_f32((vmask)mask); }

ISO_MATH vmask v_differ_f32(vf32 a, vf32 b) { return a != b; }
ISO_MATH vmask64 v_differ_f64(vf64 a, vf64 b) { return (vmask64)(a != b); }
ISO_MATH vf64 v_widen(vf32 a, int part) { return part ? (vf64){a[2], a[3]} : (vf64){a[0], a[1]}; }

ISO_MATH vf32 v_narrow(const vf64 *parts)
{
    return (vf32){(float)parts[0][0], (float)parts[0][1], (float)parts[1][0], (float)parts[1][1]};
}

ISO_MATH vf32 v_load_part(const float *from, int count)
{
    if (count == LANES)
        return v_load(from);
    return (vf32){from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
}

ISO_MATH void v_store_part(float *to, vf32 value, int count)
{
    if (count == LANES) {
        v_store(to, value);
        return;
    }
    for (int i = 0; i < count; i++)
        to[i] = value[i];
}

ISO_MATH void v_stream(float *to, vf32 value) { v_store(to, value); }
ISO_MATH void v_stream_fence(void) {}

ISO_MATH vf32 v_join(vf32 a, vf32 b, uint32_t skip)
{
    const float both[] = {a[0], a[1], a[2], a[3], b[0], b[1], b[2], b[3]};
    return (vf32){both[skip], both[skip + 1], both[skip + 2], both[skip + 3]};
}

ISO_MATH vu32 v_low_words(vword a, vword b) { return (vu32)((a & 0xffffffffU) | b << 32); }
ISO_MATH vf32 v_zip_low(vf32 a, vf32 b) { return (vf32){a[0], b[0], a[1], b[1]}; }
ISO_MATH vf32 v_zip_high(vf32 a, vf32 b) { return (vf32){a[2], b[2], a[3], b[3]}; }
ISO_MATH vf64 v_zip_low64(vf64 a, vf64 b) { return (vf64){a[0], b[0]}; }
ISO_MATH vf64 v_zip_high64(vf64 a, vf64 b) { return (vf64){a[1], b[1]}; }

ISO_MATH vf32 v_pick(vf32 a, vu32 index)
{
    return (vf32){a[index[0] % 4], a[index[1] % 4], a[index[2] % 4], a[index[3] % 4]};
}

ISO_MATH vf32 v_prefix(vf32 a)
{
    a += (vf32){-0.0F, a[0], -0.0F, a[2]};
    return a + (vf32){-0.0F, -0.0F, a[1], a[1]};
}

ISO_MATH vf32 v_last(vf32 a) { return (vf32){a[3], a[3], a[3], a[3]}; }

ISO_MATH vf32 v_pair_sums(vf32 a, vf32 b)
{
    return (vf32){a[0], a[2], b[0], b[2]} + (vf32){a[1], a[3], b[1], b[3]};
}
