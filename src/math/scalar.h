/* The lane operations that the formulas in this folder are written in, for one
 * lane: a GPU thread, or host code. cpu/simd.h has the same for vectors.
 *
 * C's arithmetic and bitwise operators work on lanes too. The includer defines
 * ISO_MATH, ISO_TABLE and UNROLL, and supplies v_mul_wide, v_sqrt, v_sqrt_normal and v_any. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef float vf32;
typedef int32_t vi32;
typedef uint32_t vu32;
typedef uint64_t vu64;
typedef bool vmask;

/* A 32-bit word in the form that a widening multiply takes. In a vector that is
 * the low half of a 64-bit lane, whose high half is ignored. */
typedef uint32_t vword;

ISO_MATH vf32 v_splat(float value) { return value; }
ISO_MATH vu32 v_splat_u32(uint32_t value) { return value; }
ISO_MATH vu64 v_splat_u64(uint64_t value) { return value; }

ISO_MATH vu32 v_bits(vf32 value)
{
    vu32 bits;
    __builtin_memcpy(&bits, &value, sizeof bits);
    return bits;
}

ISO_MATH vf32 v_float(vu32 bits)
{
    vf32 value;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

ISO_MATH vf32 v_from_i32(vi32 value) { return (float)value; }
ISO_MATH vf32 v_from_u32(vu32 value) { return (float)value; }
ISO_MATH vf32 v_fma(vf32 a, vf32 b, vf32 c) { return __builtin_fmaf(a, b, c); }

/* For numbers only. If both are zeros, b must be -0. */
ISO_MATH vf32 v_min(vf32 a, vf32 b) { return __builtin_fminf(a, b); }

ISO_MATH vmask v_less(vf32 a, vf32 b) { return a < b; }
ISO_MATH vmask v_less_u32(vu32 a, vu32 b) { return a < b; }
ISO_MATH vmask v_equal_u32(vu32 a, vu32 b) { return a == b; }
ISO_MATH vmask v_is_nan(vf32 a) { return a != a; }
ISO_MATH vf32 v_select(vmask mask, vf32 a, vf32 b) { return mask ? a : b; }
ISO_MATH vu32 v_max_u32(vu32 a, vu32 b) { return a > b ? a : b; }

/* table[index mod 32] */
ISO_MATH vf32 v_lookup(const float *table, vu32 index) { return table[index & 31]; }

ISO_MATH vword v_low(vu64 a) { return (uint32_t)a; }
ISO_MATH vword v_high(vu64 a) { return (uint32_t)(a >> 32); }
