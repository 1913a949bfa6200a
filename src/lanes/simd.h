/* Lanes for the instruction set that this file is being compiled for.
 *
 * Besides the operations of lanes/scalar.h, each set supplies:
 *   v_load_part, v_store_part  the first 1 to LANES values; the rest load as 0
 *   v_stream, v_stream_fence   an aligned store that passes the caches by, if STREAMS
 *   v_join(a, b, skip)         LANES values of a followed by b, from index `skip` on
 *   v_pick(a, index)           a[index mod LANES], for each lane
 *   v_low_words(a, b)          the low halves of a's and b's 64-bit lanes, alternating
 *   v_zip_low, v_zip_high      in each group of 4 lanes: a0 b0 a1 b1, and a2 b2 a3 b3
 *   v_zip_low64, v_zip_high64  in each pair of 64-bit lanes: a0 b0, and a1 b1
 *   v_prefix                   the running sum of the lanes, in cumsum's order
 *   v_last                     the last lane, in every lane
 *   v_pair_sums(a, b)          a0 + a1, a2 + a3, ..., then the same of b
 */
#pragma once

#if defined(ISA_avx512)
#include "lanes/avx512.h"
#elif defined(ISA_avx2)
#include "lanes/avx2.h"
#elif defined(ISA_neon)
#include "lanes/neon.h"
#else
#include "lanes/generic.h"
#endif

ISO_MATH vf32 v_at_most_f32(vf32 x, vf32 top) { return v_min_f32(x, top); }
ISO_MATH vf32 v_at_least_f32(vf32 x, vf32 bottom) { return v_max_f32(x, bottom); }
ISO_MATH vf64 v_at_most_f64(vf64 x, vf64 top) { return v_min_f64(x, top); }
ISO_MATH vf64 v_at_least_f64(vf64 x, vf64 bottom) { return v_max_f64(x, bottom); }
ISO_MATH vmask64 v_equal_u64(vu64 a, vu64 b) { return v_less_u64(a ^ b, v_splat_u64(1)); }
ISO_MATH vf32 v_reciprocal_normal(vf32 a) { return 1 / a; }
ISO_MATH vf32 v_sqrt_normal_f32(vf32 a) { return v_sqrt_f32(a); }
ISO_MATH vf64 v_sqrt_normal_f64(vf64 a) { return v_sqrt_f64(a); }
ISO_MATH bool v_rare_f32(vmask mask) { return __builtin_expect(v_any_f32(mask), 0); }
ISO_MATH bool v_rare_f64(vmask64 mask) { return __builtin_expect(v_any_f64(mask), 0); }
ISO_MATH vu32 v_select_u32(vmask mask, vu32 a, vu32 b)
{
    return (vu32)v_select_f32(mask, (vf32)a, (vf32)b);
}
ISO_MATH vu32 v_load_u32(const uint32_t *from) { return v_bits_f32(v_load(from)); }
ISO_MATH void v_store_u32(uint32_t *to, vu32 value) { v_store(to, v_float_f32(value)); }
ISO_MATH vu64 v_wide(vword low, vword high) { return (vu64)v_low_words(low, high); }

ISO_MATH vu32 v_mul_high(vu32 a, uint32_t b)
{
    return v_low_words(v_high(v_mul_wide((vu64)a, b)), v_high(v_mul_wide(v_high((vu64)a), b)));
}

#ifndef LANES_FROM_U64
/* Both halves convert exactly, so the last sum is the only rounding. */
ISO_MATH vf64 v_from_uint_f64(vu64 a)
{
    const vf64 high = v_float_f64(a >> 32 | 0x4530000000000000U) - (0x1p84 + 0x1p52);
    return high + v_float_f64(v_wide(a, v_splat_u64(0x43300000U)));
}
#endif

ISO_MATH vf64 v_from_digits_f64(vu64 a) { return v_from_uint_f64(a); }
ISO_MATH vu64 v_select_u64(vmask64 mask, vu64 a, vu64 b)
{
    return (vu64)v_select_f64(mask, (vf64)a, (vf64)b);
}

ISO_MATH vu64 v_min_u64(vu64 a, vu64 b) { return v_select_u64(v_less_u64(a, b), a, b); }

#ifndef LANES_MAX_U64
ISO_MATH vu64 v_max_u64(vu64 a, vu64 b) { return v_select_u64(v_less_u64(a, b), b, a); }
#endif

/* Words 0 and 2 of a block share a 64-bit lane of v[0], and words 1 and 3 that of v[1]. */
enum { BLOCK_VECTORS = 2 };

typedef struct vblock {
    vu32 v[BLOCK_VECTORS];
} vblock;

ISO_MATH vblock v_block_of_words(vword a, vword b, vword c, vword d)
{
    return (vblock){{v_low_words(a, c), v_low_words(b, d)}};
}

ISO_MATH vblock v_block_of_wide(vu64 a, vu64 b) { return (vblock){{(vu32)a, (vu32)b}}; }
ISO_MATH vu64 v_block_wide(vblock block, int i) { return (vu64)block.v[i]; }

ISO_MATH vword v_block_word(vblock block, int i)
{
    return i < 2 ? (vu64)block.v[i] : v_high((vu64)block.v[i - 2]);
}

#include "lanes/by_type.h"
