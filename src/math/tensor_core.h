/* One step of a Hopper tensor core: c + a[0] b[0] + ... + a[15] b[15], for float16 or bfloat16 a
 * and b, and a float32 c. These are functions of single numbers, for CPUs and GPUs alike.
 *
 * 1. The 16 products are exact. A product's exponent is the sum of its factors' exponents. With c
 *    they make 17 terms. A zero has no exponent.
 * 2. `top` is the largest exponent, but no less than -133. Each term is cut toward zero, to a
 *    multiple of 2^(top - 25).
 * 3. They are added exactly, and the sum is cut toward zero to a float32. A zero result is +0.
 * 4. Infinities and NaN follow IEEE 754, and an overflow gives infinity.
 *
 * tensor_core_step does that for any input. A kernel that has its factors as floats, with their
 * exponents, takes the quick way:
 *
 *   top = the largest of tensor_core_exponent(ISO_F32, c) and each a_exponent[i] + b_exponent[i]
 *   if (!tensor_core_is_ordinary(top))
 *       return tensor_core_step(...);
 *   products = the sum of each tensor_core_cut(a[i] * b[i], top)
 *   return tensor_core_finish(products, c, top); */
#pragma once

#include "runtime/inline.h"

#include <isobit/runtime.h>

#include <stdbool.h>
#include <stdint.h>

enum {
    TENSOR_CORE_STEP = 16, /* products */
    TENSOR_CORE_KEPT = 25, /* bits below top */
    TENSOR_CORE_LOWEST = -133,

    /* The exponents that stand for a zero, and for an infinity or a NaN. Any two add up in 16 bits.
     * A sum is below TENSOR_CORE_ZERO / 2 just if the product is zero. */
    TENSOR_CORE_ZERO = -1000,
    TENSOR_CORE_SPECIAL = 2000,

    /* With top in this range, nothing overflows a float32, and whatever underflows is cut to 0. */
    TENSOR_CORE_LEAST_ORDINARY = -100,
    TENSOR_CORE_MOST_ORDINARY = 120
};

ISO_INLINE uint32_t tensor_core_bits(float value)
{
    uint32_t bits = 0;
    __builtin_memcpy(&bits, &value, sizeof bits);
    return bits;
}

ISO_INLINE float tensor_core_float(uint32_t bits)
{
    float value = 0;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

/* The value of a float16 or bfloat16. */
ISO_INLINE float tensor_core_value(iso_dtype dtype, uint32_t bits)
{
    if (dtype != ISO_F16)
        return tensor_core_float(bits << 16);
    const uint32_t special = (bits & 0x7c00) == 0x7c00 ? 0x7f800000 : 0;
    return tensor_core_float((bits & 0x8000) << 16 | (bits & 0x7fff) << 13 | special) * 0x1p112F;
}

/* Of a value of that dtype. A subnormal has the exponent of the least normal value. */
ISO_INLINE int tensor_core_exponent(iso_dtype dtype, float value)
{
    const int exponent = (int)(tensor_core_bits(value) >> 23 & 0xff) - 127;
    const int least = dtype == ISO_F16 ? -14 : -126;
    if (exponent == 128)
        return TENSOR_CORE_SPECIAL;
    return value == 0 ? TENSOR_CORE_ZERO : exponent < least ? least : exponent;
}

/* ---- The quick way ---- */

/* True if all terms are zero too. A chain of float16 steps from 0 fails only at an infinity or a
 * NaN. So does one of bfloat16 values whose magnitudes are zero, or from 2^-37 to 2^48. */
ISO_INLINE bool tensor_core_is_ordinary(int top)
{
    return top <= TENSOR_CORE_MOST_ORDINARY &&
           (top >= TENSOR_CORE_LEAST_ORDINARY || top < TENSOR_CORE_ZERO / 2);
}

/* The exponent of the unit that terms are cut to. */
ISO_INLINE int tensor_core_unit(int top)
{
    return (top < TENSOR_CORE_LEAST_ORDINARY ? TENSOR_CORE_LEAST_ORDINARY : top) - TENSOR_CORE_KEPT;
}

/* A term in those units. A product is below 2^27, so an int32_t holds the sum of 16. */
ISO_INLINE int32_t tensor_core_cut(float term, int top)
{
    return (int32_t)(term * tensor_core_float((uint32_t)(127 - tensor_core_unit(top)) << 23));
}

ISO_INLINE float tensor_core_finish(int32_t products, float c, int top)
{
    const int32_t addend = tensor_core_cut(c, top);
    const bool negative = products < -addend;
    const uint32_t sum = (uint32_t)products + (uint32_t)addend;
    const uint32_t size = negative ? 0 - sum : sum;
    /* Clearing the 25th bit from the top makes the conversion round down. */
    const float cut = (float)(size & ~(size >> 24));
    return (negative ? -cut : cut) *
           tensor_core_float((uint32_t)(127 + tensor_core_unit(top)) << 23);
}

/* ---- Any input ---- */

ISO_INLINE double tensor_core_power(int exponent)
{
    const uint64_t bits = (uint64_t)(1023 + exponent) << 52;
    double value = 0;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

/* a and b are bits, with strides in elements. The loops stay rolled, so on a GPU they should lie in
 * shared or global memory. Every float64 operation here is exact. A NaN result is 7fc00000. */
ISO_INLINE float tensor_core_step(iso_dtype dtype, const uint16_t *a, int a_stride,
                                  const uint16_t *b, int b_stride, float c)
{
    int top = tensor_core_exponent(ISO_F32, c);
    float special = top == TENSOR_CORE_SPECIAL ? c : 0;
    ISO_KEEP_LOOP
    for (int64_t i = 0; i < TENSOR_CORE_STEP; i++) {
        const float x = tensor_core_value(dtype, a[i * a_stride]);
        const float y = tensor_core_value(dtype, b[i * b_stride]);
        const int exponent = tensor_core_exponent(dtype, x) + tensor_core_exponent(dtype, y);
        top = exponent > top ? exponent : top;
        special += exponent >= TENSOR_CORE_SPECIAL + TENSOR_CORE_ZERO ? x * y : 0;
    }
    if (special != 0)
        return __builtin_isnan(special) ? tensor_core_float(0x7fc00000) : special;

    const int unit = (top < TENSOR_CORE_LOWEST ? TENSOR_CORE_LOWEST : top) - TENSOR_CORE_KEPT;
    const double scale = tensor_core_power(-unit);
    int32_t products = 0;
    ISO_KEEP_LOOP
    for (int64_t i = 0; i < TENSOR_CORE_STEP; i++)
        products += (int32_t)((double)tensor_core_value(dtype, a[i * a_stride]) *
                              (double)tensor_core_value(dtype, b[i * b_stride]) * scale);
    const double sum = ((double)products + (int32_t)((double)c * scale)) * tensor_core_power(unit);

    const double size = __builtin_fabs(sum);
    const float nearest = (float)size;
    const uint32_t bits = tensor_core_bits(nearest) - ((double)nearest > size && size < 0x1p128);
    return tensor_core_float(bits && sum < 0 ? bits | 0x80000000U : bits);
}
