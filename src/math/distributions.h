/* From random words to values. Two neighbouring words make two neighbouring values. */
#pragma once

#include "math/coefficients.h"
#include "math/f32.h"
#include "runtime/plan.h"

typedef struct value_pair {
    vf32 first, second;
} value_pair;

/* The word's top 24 bits, spread over [shift, top]. */
ISO_MATH vf32 uniform_f32(vu32 word, const iso_distribution *d)
{
    const vf32 u = v_from_i32((vi32)(word >> 8)) * d->unit;
    return v_min(v_fma(u, v_splat(d->scale), v_splat(d->shift)), v_splat(d->top));
}

/* sqrt(-2 ln u) for u = (word + 1/2) / 2^32, rounded to float.
 *
 * Method: u = 2^k (1 + m) with 1 + m in [sqrt(1/2), sqrt(2)), and a polynomial in
 * m. The term 2^-32 stands in for the logarithm when u has rounded to 1. */
ISO_MATH vf32 box_muller_radius(vu32 word)
{
    const uint32_t root_half = 0x3f3504f3U;
    const uint32_t times_2_to_32 = 32U << 23;
    const vu32 bits = v_bits(v_from_u32(word) + 0.5F);
    const vu32 k = (bits - (root_half + times_2_to_32)) & ~F32_FRACTION;
    const vf32 m = v_float(bits - times_2_to_32 - k) - 1.0F;
    vf32 p = f32_horner(v_splat(LOG_6), m, LOG_5);
    p = f32_horner(p, m, LOG_4);
    p = f32_horner(p, m, LOG_3);
    p = f32_horner(p, m, LOG_2);
    p = f32_horner(p, m, LOG_1);
    p = f32_horner(p, m, LOG_0);
    p = f32_horner(p, m, -2.0F);
    const vf32 octaves = f32_horner(v_from_i32((vi32)k), v_splat(-0x1.62e43p-23F), 0x1p-32F);
    return v_sqrt_normal(v_fma(p, m, octaves));
}

/* Two standard normals, (r sin t, r cos t). The low 23 bits of `angle` place t in
 * [-pi/2, pi/2), and its top bit adds half a turn. */
ISO_MATH value_pair box_muller(vu32 radius, vu32 angle)
{
    const vf32 r = v_float(v_bits(box_muller_radius(radius)) ^ (angle & F32_SIGN));
    const vf32 t = v_float((angle & F32_FRACTION) | F32_ONE) - 1.5F;
    const vf32 square = t * t;
    vf32 sine = f32_horner(v_splat(SIN_4), square, SIN_3);
    sine = f32_horner(sine, square, SIN_2);
    sine = f32_horner(sine, square, SIN_1);
    sine = f32_horner(sine, square, SIN_0) * t;
    vf32 cosine = f32_horner(v_splat(COS_3), square, COS_2);
    cosine = f32_horner(cosine, square, COS_1);
    cosine = f32_horner(cosine, square, COS_0);
    cosine = f32_horner(cosine, square, 1.0F);
    const value_pair z = {r * sine, r * cosine};
    return z;
}

/* `kind` repeats d->kind, so that a kernel can make it a constant. */
ISO_MATH value_pair distribute_f32(iso_distribution_kind kind, const iso_distribution *d,
                                   vu32 first, vu32 second)
{
    value_pair y;
    if (kind == ISO_UNIFORM) {
        y.first = uniform_f32(first, d);
        y.second = uniform_f32(second, d);
    } else {
        const value_pair z = box_muller(first, second);
        y.first = f32_horner(z.first, v_splat(d->scale), d->shift);
        y.second = f32_horner(z.second, v_splat(d->scale), d->shift);
    }
    return y;
}
