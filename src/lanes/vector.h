/* The lane operations that need no intrinsics. lanes/scalar.h says what each means. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Without the optimizer, inlining folds nothing, and makes huge functions, and gcc warns that
 * it ignores the hints. */
#ifdef __OPTIMIZE__
#define ISO_MATH static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 32")
#define NO_UNROLL _Pragma("GCC unroll 1")
#else
#define ISO_MATH static inline
#define UNROLL
#define NO_UNROLL
#endif
/* For long bodies, which are slow to build, and no faster unrolled where each fma is a call. */
#ifdef ISA_generic
#define UNROLL_LONG NO_UNROLL
#else
#define UNROLL_LONG UNROLL
#endif
#define ISO_MATH_COLD static __attribute__((noinline, unused))
#define ISO_TERMS static const
#define ISO_TABLE static const __attribute__((aligned(64)))

typedef float vf32 __attribute__((vector_size(4 * LANES)));
typedef double vf64 __attribute__((vector_size(4 * LANES)));
typedef int64_t vi64 __attribute__((vector_size(4 * LANES)));
typedef int32_t vi32 __attribute__((vector_size(4 * LANES)));
typedef uint32_t vu32 __attribute__((vector_size(4 * LANES)));
typedef uint64_t vu64 __attribute__((vector_size(4 * LANES)));
typedef vu64 vword;

enum { WIDE_PARTS = 2 };

ISO_MATH vf32 v_splat_f32(float value) { return value - (vf32){0}; } /* keeps -0 */
ISO_MATH vu32 v_splat_u32(uint32_t value) { return value + (vu32){0}; }
ISO_MATH vu64 v_splat_u64(uint64_t value) { return value + (vu64){0}; }
ISO_MATH vu32 v_bits_f32(vf32 value) { return (vu32)value; }
ISO_MATH vf32 v_float_f32(vu32 bits) { return (vf32)bits; }
ISO_MATH vu32 v_and_or(vu32 a, uint32_t mask, uint32_t more) { return (a & mask) | more; }
ISO_MATH vword v_low(vu64 a) { return a; }
ISO_MATH vf32 v_from_i32(vi32 value) { return __builtin_convertvector(value, vf32); }
ISO_MATH vf32 v_from_digits_f32(vu32 value) { return v_from_i32((vi32)value); }
ISO_MATH vf64 v_splat_f64(double value) { return value - (vf64){0}; }
ISO_MATH vu64 v_bits_f64(vf64 value) { return (vu64)value; }
ISO_MATH vf64 v_float_f64(vu64 bits) { return (vf64)bits; }
ISO_MATH vf32 v_abs_f32(vf32 a) { return (vf32)((vu32)a & INT32_MAX); }
ISO_MATH vf64 v_abs_f64(vf64 a) { return (vf64)((vu64)a & INT64_MAX); }
ISO_MATH int count_trailing_zeros64(uint64_t bits) { return __builtin_ctzll(bits); }

/* 0, 1, 2, ... */
ISO_MATH vu32 v_lane_numbers(void)
{
    static const uint32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    vu32 result;
    memcpy(&result, numbers, sizeof result);
    return result;
}

ISO_MATH vf32 v_load(const void *from)
{
    vf32 result;
    memcpy(&result, from, sizeof result);
    return result;
}

ISO_MATH void v_store(void *to, vf32 value) { memcpy(to, &value, sizeof value); }
