/* Lanes of the type that a scan's sums are kept in. The includer defines SUM_BITS as 32 or 64, and
 * SUM_FLOAT as true or false. Each operation is the one of lanes/simd.h that has its name. */
#pragma once

#include "lanes/simd.h"
#include "math/floats.h"

#if SUM_FLOAT && SUM_BITS == 32
typedef float sum;
typedef vf32 vsum;
#elif SUM_FLOAT
typedef double sum;
typedef vf64 vsum;
#elif SUM_BITS == 32
typedef uint32_t sum;
typedef vu32 vsum;
#else
typedef uint64_t sum;
typedef vu64 vsum;
#endif

#include "ops/scan/order.h"

enum {
    SUM_WORDS = SUM_BITS / 32,
    SUM_LANES = LANES / SUM_WORDS,
    IS_F32 = SUM_FLOAT && SUM_BITS == 32
};
enum { LINE_SUMS = 64 / sizeof(sum) }; /* in a cache line */

/* The additive identity. For floats it is -0, since -0 + 0 is +0. */
#define IDENTITY ((sum)-0.0)

ISO_MATH vsum s_splat(sum value) { return value - (vsum){0}; }
ISO_MATH vsum s_load(const sum *from) { return (vsum)v_load(from); }

ISO_MATH vsum s_load_part(const sum *from, int count)
{
    return (vsum)v_load_part((const float *)from, count * SUM_WORDS);
}

ISO_MATH void s_store_part(sum *to, vsum value, int count)
{
    v_store_part((float *)to, (vf32)value, count * SUM_WORDS);
}

ISO_MATH vsum s_join(vsum a, vsum b, uint32_t skip)
{
    return (vsum)v_join((vf32)a, (vf32)b, skip * SUM_WORDS);
}

/* The next three count in the 32-bit lanes that a sum is made of. */
ISO_MATH vu32 s_lane_numbers(void) { return v_lane_numbers() / SUM_WORDS; }

ISO_MATH vsum s_pick(vsum a, vu32 index)
{
    return (vsum)v_pick((vf32)a, index * SUM_WORDS + v_lane_numbers() % SUM_WORDS);
}

/* a where the lane's number has this bit, and otherwise b. */
ISO_MATH vsum s_where(uint32_t bit, vsum a, vsum b)
{
    return (vsum)v_select(v_equal(s_lane_numbers() & bit, bit), (vf32)a, (vf32)b);
}

ISO_MATH vsum s_last(vsum a)
{
    return SUM_WORDS == 1 ? (vsum)v_last((vf32)a) : s_pick(a, v_splat_u32(SUM_LANES - 1));
}

ISO_MATH vsum s_prefix(vsum a)
{
    if (IS_F32)
        return (vsum)v_prefix((vf32)a);
    UNROLL
    for (uint32_t bit = 1; bit < SUM_LANES; bit *= 2)
        a = s_where(bit, a + s_pick(a, (s_lane_numbers() & (0 - bit)) - 1), a);
    return a;
}

ISO_MATH vsum s_pair_sums(vsum a, vsum b)
{
    if (IS_F32)
        return (vsum)v_pair_sums((vf32)a, (vf32)b);
    const vu32 lane = s_lane_numbers();
    const vsum mixed = s_where(1, b, a) + s_pick(s_where(1, a, b), lane ^ 1);
    return s_pick(mixed, lane * 2 % SUM_LANES + lane / (SUM_LANES / 2));
}

ISO_MATH bool s_any_not_finite(vsum a)
{
    return IS_F32 ? v_any(v_not_finite((vf32)a)) : SUM_FLOAT && v_any(v_not_finite((vf64)a));
}

ISO_MATH vsum s_canonical(vsum a)
{
    if (!SUM_FLOAT)
        return a;
    return IS_F32 ? (vsum)v_canonical((vf32)a) : (vsum)v_canonical((vf64)a);
}

/* A NaN needs a value or block total that is not finite, and the last sum has them all. */
ISO_MATH void canonicalize_nans(vsum *v, int count)
{
    if (s_any_not_finite(v[count - 1])) {
        UNROLL
        for (int i = 0; i < count; i++)
            v[i] = s_canonical(v[i]);
    }
}
