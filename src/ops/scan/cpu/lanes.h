/* Operations on the lanes that a scan's sums are kept in. The includer defines what math/sum.h asks
 * for. Each operation is the one of lanes/simd.h that has its name. */
#pragma once

#include "cpu/kernels/prefetch.h"

#include "math/sum.h"
#include "ops/scan/cpu/convert.h"
#include "ops/scan/order.h"

enum {
    SUM_WORDS = SUM_BITS / 32,
    SUM_LANES = LANES / SUM_WORDS,
    IS_F32 = SUM_FLOAT && SUM_BITS == 32
};
enum {
    LINE_SUMS = CACHE_LINE / sizeof(sum),
    BUFFER = BUFFER_BYTES / sizeof(sum),
    AHEAD = AHEAD_BYTES / sizeof(sum), /* how far to prefetch */
    NEAR = 16 * SUM_LANES              /* and into the first-level cache */
};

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

/* The next four count in the 32-bit lanes that a sum is made of. */
ISO_MATH vu32 s_lane_numbers(void) { return v_lane_numbers() / SUM_WORDS; }

ISO_MATH vsum s_pick(vsum a, vu32 index)
{
    return (vsum)v_pick((vf32)a, index * SUM_WORDS + v_lane_numbers() % SUM_WORDS);
}

ISO_MATH vsum s_select(vmask mask, vsum a, vsum b)
{
    return (vsum)v_select(mask, (vf32)a, (vf32)b);
}

/* a where the lane's number has this bit, and otherwise b. */
ISO_MATH vsum s_where(uint32_t bit, vsum a, vsum b)
{
    return s_select(v_equal(s_lane_numbers() & bit, bit), a, b);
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

/* The same for vectors whose sums have nothing to do with each other. */
ISO_MATH void canonicalize_each(vsum *v, int count)
{
    vsum all = v[0];
    UNROLL
    for (int i = 1; i < count; i++)
        all += v[i];
    if (s_any_not_finite(all)) {
        UNROLL
        for (int i = 0; i < count; i++)
            v[i] = s_canonical(v[i]);
    }
}

/* Rows of sums, in a tensor or in a buffer. */
typedef struct strip {
    sum *at;
    int64_t pitch;
    bool has_room; /* what follows a store is written later, or never read */
} strip;

/* A whole vector is stored if there is room, since AMD's CPUs are slow to store part of one. */
ISO_MATH void store_in_strip(strip y, sum *to, vsum value, int count)
{
    s_store_part(to, value, LANES == 16 || !y.has_room ? count : SUM_LANES);
}

/* Asks for `count` sums that lie `far` on, and brings those that lie `near` on into the first-level
 * cache. A load from the second would wait behind the stores that pass the caches by. */
ISO_MATH void prefetch_twice(const sum *from, int64_t far, int64_t near, int count)
{
    prefetch(from, far, count);
    UNROLL
    for (int i = 0; i < count; i += LINE_SUMS)
        __builtin_prefetch(address_ahead(from, (near + i) * (int64_t)sizeof(sum)));
}

/* Most of the work. With AVX2, multiplying by one gives some of it to units that would be idle. */
ISO_MATH void add_carry(vsum *v, int count, vsum carry)
{
#if SUM_FLOAT && LANES == 8
    UNROLL
    for (int i = 0; i < count; i++)
        v[i] = i % 2 ? v_fma(carry, 1, v[i]) : v[i] + carry;
#else
    add_to_all(v, count, carry);
#endif
}
