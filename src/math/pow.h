/* x^c for float32 x and a constant double c, in float32 arithmetic alone.
 *
 * Method: x^c = 2^(c log2 x). The logarithm comes from a table of 32 intervals
 * and a polynomial, as a float `head` and a small rest. c * head is never
 * rounded: an fma takes the nearest multiple of 1/32 out of it, which a second
 * table turns into a power of two, and a polynomial covers what is left.
 *
 * Error: the last fma rounds once, for 1/2 ulp. What comes before it adds under
 * 1/4 ulp, so a result that float32 can hold is exact. docs/powc.md has the
 * worst cases that tools/pow_ulps.c finds. */
#pragma once

#include "math/coefficients.h"
#include "math/f32.h"
#include "runtime/plan.h"

/* Up to this |c|, an absolute error of 2^-29 in log2 x is small enough. Beyond,
 * x near 1 needs a relative error of 2^-34. */
#define POW_NEAR_LIMIT 4

/* Adding it rounds to a multiple of 1/32, which the low bits then count. */
#define POW_ROUNDER 0x1.8p18F

/* A kernel may pass a copy of pow_table that it can read faster. */
typedef const float (*pow_tables)[32];

enum pow_column {
    POW_NEAR_INVERSE, /* about 1/z for z in [1, 2), chosen so that its log2 is short */
    POW_NEAR_LOG,     /* -log2 of that, less the exponent bias */
    POW_EXP_HIGH,     /* the bits of 2^(j/32), less j << 18 */
    POW_EXP_LOW,      /* its relative rounding error */
    POW_FAR_INVERSE,  /* about 1/z for z in [0.71, 1.42), so short that z * it - 1 is exact */
    POW_FAR_LOG_HIGH, /* -log2 of that, to a multiple of 2^-18 */
    POW_FAR_LOG_LOW,
    POW_COLUMNS
};

/* c log2 x = e->high * head + rest */
typedef struct pow_log {
    vf32 head, rest;
} pow_log;

ISO_MATH pow_log pow_log_near(vu32 bits, const iso_exponent *e, pow_tables table)
{
    const vu32 index = bits >> 18;
    const vf32 z = v_float((bits & F32_FRACTION) | F32_ONE);
    const vf32 r = f32_horner(z, v_lookup(table[POW_NEAR_INVERSE], index), -1.0F);
    vf32 p = f32_horner(v_splat(e->series[3]), r, e->series[2]);
    p = f32_horner(p, r, e->series[1]);
    p = f32_horner(p, r, e->series[0]);
    pow_log log;
    log.head = v_from_i32((vi32)bits >> 23) + v_lookup(table[POW_NEAR_LOG], index);
    log.rest = v_fma(p, r, log.head * e->low);
    return log;
}

ISO_MATH pow_log pow_log_far(vu32 bits, const iso_exponent *e, pow_tables table)
{
    const vu32 index = (bits - POW_FAR_START) >> 18;
    const vu32 k = (bits - POW_FAR_START) & ~F32_FRACTION;
    const vf32 r = f32_horner(v_float(bits - k), v_lookup(table[POW_FAR_INVERSE], index), -1.0F);

    /* ln(1 + r) = ln_high + ln_low */
    const vf32 minus_half_r = r * -0.5F;
    const vf32 ln_high = v_fma(minus_half_r, r, r);
    vf32 p = f32_horner(v_splat(POW_FAR_3), r, POW_FAR_2);
    p = f32_horner(p, r, POW_FAR_1);
    p = f32_horner(p, r, POW_FAR_0);
    const vf32 ln_low = v_fma(r * r * r, p, v_fma(minus_half_r, r, r - ln_high));

    /* log2 x = head + low. `coarse` is exact unless the result is out of range anyway. */
    const vf32 coarse =
        v_fma(v_from_i32((vi32)k), v_splat(0x1p-23F), v_lookup(table[POW_FAR_LOG_HIGH], index));
    pow_log log;
    log.head = v_fma(ln_high, v_splat(LOG2E_HIGH), coarse);
    vf32 low = v_fma(ln_high, v_splat(LOG2E_HIGH), coarse - log.head);
    low = v_fma(ln_high, v_splat(LOG2E_LOW), low) + v_lookup(table[POW_FAR_LOG_LOW], index);
    low = v_fma(ln_low, v_splat(LOG2E_HIGH), low);
    log.rest = v_fma(low, v_splat(e->high), log.head * e->low);
    return log;
}

/* `bits` is a positive float's, but its exponent field may have gone below 1. */
ISO_MATH pow_log pow_log_of(iso_pow_method method, vu32 bits, const iso_exponent *e,
                            pow_tables table)
{
    return method == POW_NEAR ? pow_log_near(bits, e, table) : pow_log_far(bits, e, table);
}

/* x^c = scale (1 + excess), where scale's exponent field may have wrapped. */
typedef struct pow_exp {
    vf32 y, excess; /* y is c log2 x, rounded */
    vu32 steps;     /* the bits of POW_ROUNDER + y */
    vu32 scale;
} pow_exp;

ISO_MATH pow_exp pow_exp_of(pow_log log, const iso_exponent *e, pow_tables table)
{
    pow_exp result;
    result.y = v_fma(log.head, v_splat(e->high), log.rest);
    const vf32 rounded = result.y + POW_ROUNDER;
    const vf32 f = v_fma(log.head, v_splat(e->high), POW_ROUNDER - rounded) + log.rest;
    vf32 p = f32_horner(v_splat(POW_EXP_2), f, POW_EXP_1);
    p = f32_horner(p, f, POW_EXP_0);
    result.steps = v_bits(rounded);
    result.excess = v_fma(p, f, v_lookup(table[POW_EXP_LOW], result.steps));
    result.scale = v_bits(v_lookup(table[POW_EXP_HIGH], result.steps)) + (result.steps << 18);
    return result;
}

/* A base is plain if this is below e->plain_count. */
ISO_MATH vu32 pow_rank(vf32 x, const iso_exponent *e)
{
    return (v_bits(x) & e->base_mask) - e->plain_first;
}

ISO_MATH vf32 pow_plain(iso_pow_method method, vf32 x, const iso_exponent *e, pow_tables table)
{
    const pow_exp p = pow_exp_of(pow_log_of(method, v_bits(x) & e->base_mask, e, table), e, table);
    const vf32 scale = v_float(p.scale | (v_bits(x) & e->sign_mask));
    return v_fma(scale, p.excess, scale);
}

/* For any base. A plain one gets pow_plain's bits. */
ISO_MATH vf32 pow_careful(iso_pow_method method, vf32 x, const iso_exponent *e, pow_tables table)
{
    const vu32 size = v_bits(x) & ~F32_SIGN;
    const vf32 normalized = v_float(v_bits(v_from_i32((vi32)size)) - (149U << 23));
    const vf32 base =
        v_select(v_less_u32(size, v_splat_u32(F32_FRACTION + 1)), normalized, v_float(size));
    const pow_exp p = pow_exp_of(pow_log_of(method, v_bits(base), e, table), e, table);

    /* The power of two goes on in two halves, so that only the last step can leave the range. */
    const vu32 half = (p.steps - v_bits(v_splat(POW_ROUNDER))) << 17 & ~F32_FRACTION;
    const vf32 scale = v_float(p.scale - half);
    vf32 result = v_fma(scale, p.excess, scale) * v_float(F32_ONE + half);

    const vu32 y_at_infinity = (v_bits(v_splat(e->high)) & F32_SIGN) | F32_INFINITY;
    vf32 y = v_select(v_equal_u32(size, v_splat_u32(F32_INFINITY)), v_float(y_at_infinity), p.y);
    y = v_select(v_equal_u32(size, v_splat_u32(0)), v_float(y_at_infinity ^ F32_SIGN), y);
    result = v_select(v_less(v_splat(200), y), f32_constant(F32_INFINITY), result);
    result = v_select(v_less(y, v_splat(-200)), v_splat(0), result);
    result = v_float(v_bits(result) | (v_bits(x) & e->sign_mask));

    /* Negative, finite and not zero, with no real power */
    const vu32 past_minus_zero = (v_bits(x) & e->base_mask) - (F32_SIGN + 1);
    const vmask unreal = v_less_u32(past_minus_zero, v_splat_u32(F32_INFINITY - 1));
    return v_select(unreal, f32_constant(F32_NAN),
                    v_select(v_is_nan(x), f32_constant(F32_NAN), result));
}

/* The exponents for which one IEEE operation, or none, gives the answer. */
ISO_MATH vf32 pow_simple(iso_pow_method method, vf32 x)
{
    switch (method) {
    case POW_ZERO:
        return v_splat(1);
    case POW_NAN:
        return v_select(v_equal_u32(v_bits(x), v_splat_u32(F32_ONE)), x, f32_constant(F32_NAN));
    case POW_SQUARE:
        return f32_canonical(x * x);
    case POW_RECIPROCAL:
        return f32_canonical(1.0F / x);
    case POW_ROOT: /* unlike sqrt, pow takes -0 to +0 and -inf to +inf */
        return v_select(v_equal_u32(v_bits(x), v_splat_u32(F32_SIGN | F32_INFINITY)),
                        f32_constant(F32_INFINITY), f32_canonical(v_sqrt(x + 0.0F)));
    default:
        return f32_canonical(x);
    }
}

/* Raises `count` values in place. `method` repeats e->method, so that a kernel can
 * make it a constant. The values share one test for bases that are not plain. */
ISO_MATH void pow_f32(iso_pow_method method, vf32 *values, int count, const iso_exponent *e,
                      pow_tables table)
{
    if (method != POW_NEAR && method != POW_FAR) {
        UNROLL
        for (int i = 0; i < count; i++)
            values[i] = pow_simple(method, values[i]);
        return;
    }
    vu32 rank = pow_rank(values[0], e);
    UNROLL
    for (int i = 1; i < count; i++)
        rank = v_max_u32(rank, pow_rank(values[i], e));
    if (v_any(v_less_u32(v_splat_u32(e->plain_count - 1), rank))) {
        UNROLL
        for (int i = 0; i < count; i++)
            values[i] = pow_careful(method, values[i], e, table);
    } else {
        UNROLL
        for (int i = 0; i < count; i++)
            values[i] = pow_plain(method, values[i], e, table);
    }
}
