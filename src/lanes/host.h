/* Lanes for host code outside the CPU kernels. */
#pragma once

#define ISO_MATH static inline
#define ISO_MATH_COLD static inline
#define ISO_TABLE static const
#define ISO_TERMS static const
#define UNROLL
#define NO_UNROLL

#include "lanes/scalar.h"

ISO_MATH vf32 v_sqrt_f32(vf32 a) { return __builtin_sqrtf(a); }
ISO_MATH vf32 v_sqrt_normal_f32(vf32 a) { return __builtin_sqrtf(a); }
ISO_MATH vf32 v_reciprocal_normal(vf32 a) { return 1 / a; }
ISO_MATH vf64 v_sqrt_f64(vf64 a) { return __builtin_sqrt(a); }
ISO_MATH vf64 v_sqrt_normal_f64(vf64 a) { return __builtin_sqrt(a); }
ISO_MATH vu64 v_mul_wide(vword a, uint32_t b) { return (uint64_t)a * b; }
ISO_MATH vu32 v_and_or(vu32 a, uint32_t mask, uint32_t more) { return (a & mask) | more; }
ISO_MATH bool v_any_f32(vmask mask) { return mask; }
ISO_MATH int count_trailing_zeros64(uint64_t bits) { return __builtin_ctzll(bits); }

#include "lanes/by_type.h"
