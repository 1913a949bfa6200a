/* Lanes for host code outside the CPU kernels. */
#pragma once

#define ISO_MATH static inline
#define ISO_TABLE static const
#define UNROLL

#include "math/scalar.h"

ISO_MATH vf32 v_sqrt(vf32 a) { return __builtin_sqrtf(a); }
ISO_MATH vf32 v_sqrt_normal(vf32 a) { return __builtin_sqrtf(a); }
ISO_MATH vu64 v_mul_wide(vword a, uint32_t b) { return (uint64_t)a * b; }
ISO_MATH bool v_any(vmask mask) { return mask; }
