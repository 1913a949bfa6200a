/* One lane: a GPU thread, or host code. simd.h has the same for vectors, and by_type.h the names
 * that formulas use. C's arithmetic and bitwise operators work on lanes too.
 *
 * The includer defines ISO_MATH, ISO_MATH_COLD (for a function to keep out of line), ISO_TABLE,
 * ISO_TERMS (for a table that all lanes read alike), UNROLL and NO_UNROLL. It supplies v_mul_wide,
 * v_and_or, the square roots, v_any_f32 and count_trailing_zeros64, and then includes by_type.h.
 * A vector has half as many lanes of 64 bits as of 32. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LANES 1

typedef float vf32;
typedef double vf64;
typedef int32_t vi32;
typedef uint32_t vu32;
typedef uint64_t vu64;
typedef int vmask; /* 0 or 1 */
typedef int vmask64;

/* A 32-bit word in the form that a widening multiply takes. In a vector that is
 * the low half of a 64-bit lane, whose high half is ignored. */
typedef uint32_t vword;

ISO_MATH vf32 v_splat_f32(float value) { return value; }
ISO_MATH vu32 v_splat_u32(uint32_t value) { return value; }
ISO_MATH vu64 v_splat_u64(uint64_t value) { return value; }

ISO_MATH vu32 v_bits_f32(vf32 value)
{
    vu32 bits;
    __builtin_memcpy(&bits, &value, sizeof bits);
    return bits;
}

ISO_MATH vf32 v_float_f32(vu32 bits)
{
    vf32 value;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

ISO_MATH vf32 v_from_i32(vi32 value) { return (float)value; }
ISO_MATH vf32 v_from_uint_f32(vu32 value) { return (float)value; }
ISO_MATH vf32 v_from_digits_f32(vu32 value) { return (float)(int32_t)value; } /* at most 24 bits */
ISO_MATH vf32 v_fma_f32(vf32 a, vf32 b, vf32 c) { return __builtin_fmaf(a, b, c); }

ISO_MATH vf32 v_min_f32(vf32 a, vf32 b) { return a < b ? a : b; }
ISO_MATH vf32 v_max_f32(vf32 a, vf32 b) { return a > b ? a : b; }
ISO_MATH vf32 v_at_most_f32(vf32 x, vf32 top) { return __builtin_fminf(x, top); }
ISO_MATH vf32 v_at_least_f32(vf32 x, vf32 bottom) { return __builtin_fmaxf(x, bottom); }

ISO_MATH vmask v_less_f32(vf32 a, vf32 b) { return a < b; }
ISO_MATH vmask v_less_u32(vu32 a, vu32 b) { return a < b; }
ISO_MATH vmask v_equal_u32(vu32 a, vu32 b) { return a == b; }
ISO_MATH vmask v_is_nan_f32(vf32 a) { return a != a; }
ISO_MATH vmask v_is_zero_f32(vf32 a) { return a == 0; }
ISO_MATH vf32 v_select_f32(vmask mask, vf32 a, vf32 b) { return mask ? a : b; }
ISO_MATH vu32 v_select_u32(vmask mask, vu32 a, vu32 b) { return mask ? a : b; }
ISO_MATH vu32 v_min_u32(vu32 a, vu32 b) { return a < b ? a : b; }
ISO_MATH vu32 v_max_u32(vu32 a, vu32 b) { return a > b ? a : b; }

ISO_MATH vu32 v_load_u32(const uint32_t *from) { return *from; }
ISO_MATH void v_store_u32(uint32_t *to, vu32 value) { *to = value; }

ISO_MATH bool v_rare_f32(vmask mask) { return __builtin_expect(mask, 0); }

/* table[index mod 32] */
ISO_MATH vu32 v_lookup(const uint32_t *table, vu32 index) { return table[index & 31]; }

ISO_MATH vword v_low(vu64 a) { return (uint32_t)a; }
ISO_MATH vword v_high(vu64 a) { return (uint32_t)(a >> 32); }
ISO_MATH vu64 v_wide(vword low, vword high) { return (uint64_t)high << 32 | low; }
ISO_MATH vu32 v_mul_high(vu32 a, uint32_t b) { return v_high((uint64_t)a * b); }

/* ---- The same for 64 bits ---- */

ISO_MATH vf64 v_splat_f64(double value) { return value; }

ISO_MATH vu64 v_bits_f64(vf64 value)
{
    vu64 bits;
    __builtin_memcpy(&bits, &value, sizeof bits);
    return bits;
}

ISO_MATH vf64 v_float_f64(vu64 bits)
{
    vf64 value;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

ISO_MATH vf64 v_from_uint_f64(vu64 value) { return (double)value; }
ISO_MATH vf64 v_from_digits_f64(vu64 value) { return (double)value; }
ISO_MATH vf64 v_fma_f64(vf64 a, vf64 b, vf64 c) { return __builtin_fma(a, b, c); }
ISO_MATH vf64 v_min_f64(vf64 a, vf64 b) { return a < b ? a : b; }
ISO_MATH vf64 v_max_f64(vf64 a, vf64 b) { return a > b ? a : b; }
ISO_MATH vmask64 v_less_f64(vf64 a, vf64 b) { return a < b; }
ISO_MATH vmask64 v_is_nan_f64(vf64 a) { return a != a; }
ISO_MATH vmask64 v_is_zero_f64(vf64 a) { return a == 0; }
ISO_MATH vf64 v_at_most_f64(vf64 x, vf64 top) { return v_min_f64(x, top); }
ISO_MATH vf64 v_at_least_f64(vf64 x, vf64 bottom) { return v_max_f64(x, bottom); }
ISO_MATH vmask64 v_equal_u64(vu64 a, vu64 b) { return a == b; }
ISO_MATH vu64 v_min_u64(vu64 a, vu64 b) { return a < b ? a : b; }
ISO_MATH vu64 v_max_u64(vu64 a, vu64 b) { return a > b ? a : b; }
ISO_MATH vmask64 v_less_u64(vu64 a, vu64 b) { return a < b; }
ISO_MATH vf64 v_select_f64(vmask64 mask, vf64 a, vf64 b) { return mask ? a : b; }
ISO_MATH vu64 v_select_u64(vmask64 mask, vu64 a, vu64 b) { return mask ? a : b; }
ISO_MATH bool v_any_f64(vmask64 mask) { return mask; }
ISO_MATH bool v_rare_f64(vmask64 mask) { return __builtin_expect(mask, 0); }

ISO_MATH vf32 v_abs_f32(vf32 a) { return __builtin_fabsf(a); }
ISO_MATH vf64 v_abs_f64(vf64 a) { return __builtin_fabs(a); }
ISO_MATH vmask v_differ_f32(vf32 a, vf32 b) { return a != b; }
ISO_MATH vmask64 v_differ_f64(vf64 a, vf64 b) { return a != b; }

/* As float64, the lanes of a vf32 fill this many vf64. */
enum { WIDE_PARTS = 1 };

ISO_MATH vf64 v_widen(vf32 a, int part)
{
    (void)part;
    return a;
}

ISO_MATH vf32 v_narrow(const vf64 *parts) { return (float)parts[0]; }

/* ---- Blocks ---- */

/* 16 bytes for each vword lane. Of four words, neighbours lie in the same lane of v[2 i] and
 * v[2 i + 1]. */
enum { BLOCK_VECTORS = 4 };

typedef struct vblock {
    vu32 v[BLOCK_VECTORS];
} vblock;

ISO_MATH vblock v_block_of_words(vword a, vword b, vword c, vword d)
{
    const vblock block = {{a, b, c, d}};
    return block;
}

ISO_MATH vblock v_block_of_wide(vu64 a, vu64 b)
{
    return v_block_of_words(v_low(a), v_high(a), v_low(b), v_high(b));
}

/* Each reads what the like function above made. */
ISO_MATH vword v_block_word(vblock block, int i) { return block.v[i]; }
ISO_MATH vu64 v_block_wide(vblock block, int i)
{
    return v_wide(block.v[i ? 2 : 0], block.v[i ? 3 : 1]);
}
