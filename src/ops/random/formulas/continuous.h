/* Floats whose parameters are lanes, for the float type that has DRAW_BITS bits.
 * docs/distributions.md defines each. Invalid parameters give NaN. `dtype` is the output's, which
 * may have 16 bits. */
#pragma once

#include "math/scale.h"
#include "ops/random/formulas/distributions.h"

#define REAL_BITS DRAW_BITS
#include "math/real.h"

#define REAL_INFINITY ((real)__builtin_inf())
#define WORD_UNIT ((real)0.5 / (real)REAL(SIGN)) /* 2^-bits */

#if REAL_BITS == 32
#define REAL_LEAST 0x1p-149F
#define REAL_GREATEST 0x1.fffffep127F
typedef vmask vcondition;
#else
#define REAL_LEAST 0x1p-1074
#define REAL_GREATEST 0x1.fffffffffffffp1023
typedef vmask64 vcondition;
#endif

/* As v_any. A GPU thread just takes its own branch, which is quicker than a vote. */
#if LANES == 1
#define in_any(mask) (mask)
#else
#define in_any v_any
#endif

/* An attempt that fails gives this. */
#define REJECTED ((real)-1)

/* ---- The output's dtype ---- */

ISO_MATH bool is_short(iso_dtype dtype) { return REAL_BITS == 32 && dtype != ISO_F32; }

ISO_MATH real least_positive(iso_dtype dtype)
{
    return !is_short(dtype) ? REAL_LEAST : dtype == ISO_F16 ? (real)0x1p-24 : (real)0x1p-133;
}

ISO_MATH real below_one(iso_dtype dtype)
{
    const real step = REAL_BITS == 32 ? (real)0x1p-24 : (real)0x1p-53;
    return 1 - (!is_short(dtype) ? step : dtype == ISO_F16 ? (real)0x1p-11 : (real)0x1p-8);
}

/* Whether x is at most the dtype's greatest value. */
ISO_MATH vcondition is_held(iso_dtype dtype, vreal x)
{
    const real beyond = dtype == ISO_F16 ? (real)0x1.ffc002p15 : (real)0x1.fe0002p127;
    return v_less(x, is_short(dtype) ? beyond : REAL_INFINITY);
}

/* The dtype's greatest value below x, which is one of its values. Zero comes as -0. */
ISO_MATH vreal next_below(iso_dtype dtype, vreal x)
{
    const vuint step = v_select(v_greater(x, 0), ~v_uint(0), 1);
    x = v_select(v_is_zero(x), v_real(-0.0F), x);
    vreal below = v_float(v_bits(x) + step);
#if REAL_BITS == 32
    if (is_short(dtype))
        below = half_first(dtype, half_pack(dtype, x, x) + step);
#endif
    (void)dtype;
    return v_select(v_is_zero(below), v_real(-0.0F), below);
}

ISO_MATH vcondition is_finite(vreal x) { return v_less(v_abs(x), REAL_INFINITY); }
ISO_MATH vcondition is_size(vreal x) { return v_greater(x, -REAL_LEAST) & is_finite(x); }
ISO_MATH vreal or_nan(vcondition valid, vreal y)
{
    return v_select(valid, y, v_float(v_uint(REAL(NAN))));
}

/* ---- Functions ---- */

/* 1 / n!, from n = 1. */
#if REAL_BITS == 32
ISO_TABLE float taylor_terms[] = {1,          1.0F / 2,   1.0F / 6,   1.0F / 24,
                                  1.0F / 120, 1.0F / 720, 1.0F / 5040};
#else
ISO_TERMS double taylor_terms[] = {1,
                                   1.0 / 2,
                                   1.0 / 6,
                                   1.0 / 24,
                                   1.0 / 120,
                                   1.0 / 720,
                                   1.0 / 5040,
                                   1.0 / 40320,
                                   1.0 / 362880,
                                   1.0 / 3628800,
                                   1.0 / 39916800,
                                   1.0 / 479001600,
                                   1.0 / 6227020800};
#endif

/* e^x, within 2 ulp: Taylor's series, after taking out a multiple of ln 2. */
ISO_MATH vreal exponential_of(vreal x)
{
    const real reach = REAL_BITS == 32 ? 120 : 800;
    const real ln_2 = (real)0x1.62e42fefa39efp-1;
    const real rest_of_ln_2 = REAL_BITS == 32 ? (real)-0x1.05c61p-29 : (real)0x1.abc9e3b39803fp-56;
    x = v_at_most(v_at_least(x, -reach), reach);
    const vreal k = v_fma(x, (real)0x1.71547652b82fep0, REAL_ROUNDER) - REAL_ROUNDER;
    const vreal r = v_fma(k, -rest_of_ln_2, v_fma(k, -ln_2, x));
    return v_scale(v_fma(POLYNOMIAL(taylor_terms, r), r, 1), k);
}

/* 2 (t - ln(1 + t)) for t > -1, with a small relative error even near 0. */
ISO_MATH vreal log_excess(vreal t)
{
    vreal m;
    const vreal octaves = v_log_split(1 + t, 0, 0, &m);
    m = v_select(v_is_zero(octaves), t, m);
    return v_fma(POLYNOMIAL(log_terms, m) * m, m, v_fma(t - m, 2, octaves));
}

/* 2^bits u, where u = (word + 1/2) / 2^bits. */
ISO_MATH vreal midpoint(vuint word) { return v_from_uint(word) + (real)0.5; }

/* -2 ln(4 u (1 - u)) */
ISO_MATH vreal quantile_depth(vuint word)
{
    return minus_two_log(midpoint(word) * midpoint(~word), 2 * REAL_BITS - 2, 0);
}

/* The normal quantile of u, from that depth v. */
ISO_MATH vreal quantile_of(vuint word, vreal v)
{
    const vreal x = (midpoint(word) - midpoint(~word)) * WORD_UNIT;
    const vreal z = quantile_centre(x, v);
    const vcondition is_tail = v_greater(v, (real)QUANTILE_TAIL);
    return v_rare(is_tail) ? v_select(is_tail, quantile_tail(x, v), z) : z;
}

/* ---- One word for each value ---- */

/* As philox_uniform, for the bounds `first` and `end`. */
ISO_MATH vreal uniform_value(iso_dtype dtype, vuint word, vreal first, vreal end)
{
    const real unit = REAL_BITS == 32 ? (real)0x1p-24 : (real)0x1p-53;
    const vreal u = v_from_digits(word >> (REAL_BITS - REAL_DIGITS)) * unit;
    const vreal span = end - first;
    const vcondition fits = is_finite(span);
    const vreal y = v_fma(v_select(fits, u, u + u),
                          v_select(fits, span, end * (real)0.5 - first * (real)0.5), first);
    vreal bottom = first;
    if (is_short(dtype)) {
        bottom = v_rounded(dtype, first);
        bottom = v_select(v_less(bottom, first), -next_below(dtype, -bottom), bottom);
    }
    const vreal top = next_below(dtype, is_short(dtype) ? v_rounded(dtype, end) : end);
    const vreal kept = v_at_most(v_at_least(y, bottom + 0), top);
    const vreal between = v_select(v_less(top, bottom), v_float(v_uint(REAL(NAN))), kept);
    return or_nan(is_held(dtype, v_abs(first)) & is_held(dtype, v_abs(end)),
                  v_select(v_is_zero(span), first + 0, between));
}

/* This and the lognormal take a standard normal. */
ISO_MATH vreal normal_value(iso_dtype dtype, vreal z, vreal mean, vreal std)
{
    const vreal reach =
        v_fma(std, (real)normal_reach(REAL_BITS == 32 ? ISO_F32 : ISO_F64), v_abs(mean));
    return or_nan(v_greater(std, -REAL_LEAST) & is_held(dtype, reach), v_fma(z, std, mean));
}

ISO_MATH vreal valid_lognormal(iso_dtype dtype, vreal z, vreal mean, vreal sigma)
{
    return v_at_least(exponential_of(v_fma(z, sigma, mean)), least_positive(dtype));
}

ISO_MATH vreal lognormal_value(iso_dtype dtype, vreal z, vreal mean, vreal sigma)
{
    return or_nan(is_finite(mean) & is_size(sigma), valid_lognormal(dtype, z, mean, sigma));
}

/* -scale ln u, for a positive scale. Near 1, u - 1 comes from the word's complement, so small
 * values keep their digits. */
ISO_MATH vreal valid_exponential(iso_dtype dtype, vuint word, vreal scale)
{
    vreal m;
    const vreal octaves = v_log_split(midpoint(word), REAL_BITS, 0, &m);
    m = v_select(v_is_zero(octaves), v_fma(v_from_uint(~word), -WORD_UNIT, -WORD_UNIT / 2), m);
    const vreal twice = v_fma(v_fma(POLYNOMIAL(log_terms, m), m, -2), m, octaves);
    return v_at_least(twice * (real)0.5 * scale, least_positive(dtype));
}

ISO_MATH vreal exponential_value(iso_dtype dtype, vuint word, vreal scale)
{
    const vreal y = valid_exponential(dtype, word, scale);
    return or_nan(is_size(scale), v_select(v_greater(scale, 0), y, 0));
}

/* ---- Gamma and beta ---- */

/* Marsaglia and Tsang's constants. A shape below 1 is raised by 1, and `is_raised` is then 1. */
typedef struct gamma_shape {
    vreal d, c, is_raised;
} gamma_shape;

ISO_MATH vreal raise_of(vreal alpha) { return v_select(v_less(alpha, 1), v_real(1), 0); }

ISO_MATH gamma_shape gamma_shape_of(vreal alpha)
{
    const vreal is_raised = raise_of(alpha);
    const vreal d = alpha + (is_raised - (real)1 / 3);
    const gamma_shape shape = {d, ((real)1 / 3) / v_sqrt(d), is_raised};
    return shape;
}

/* An attempt is accepted if its margin is positive. Half of that margin is then a standard
 * exponential which does not depend on the value, so it can lower a raised shape again. */
typedef struct gamma_proposal {
    vreal value, margin;
} gamma_proposal;

/* The value is d (1 + t)^3, where t = c z. The logarithm of its chance to be accepted is 3 d times
 * the terms of ln(1 + t) from t^4 on. In that form nothing large cancels, whatever d is.
 *
 * Those terms are at least -t^4 / (4 min(1, 1 + t)), and -ln u is at least 1 - u. That accepts most
 * attempts without a logarithm, unless the margin itself is needed. */
ISO_MATH gamma_proposal propose_gamma(gamma_shape shape, vreal z, vuint word)
{
    const vreal t = shape.c * z;
    const vreal root = 1 + t;
    const vreal square = t * t;
    const vreal rest = midpoint(~word) * v_fma(shape.is_raised, -WORD_UNIT, WORD_UNIT);
    const vreal slack = v_fma(shape.d * square * (real)-0.75, square, rest * v_min(root, 1));
    const vreal near = v_fma(v_fma(t + 3, t, 3) * t, shape.d, shape.d);
    gamma_proposal g = {v_select(v_greater(t, (real)-0.25), near, root * root * root * shape.d),
                        slack};
    const vcondition is_open = v_less(slack, REAL_LEAST);
    if (in_any(is_open)) {
        const vreal terms = v_fma(square, v_fma(t, (real)2 / 3, -1), log_excess(t));
        const vreal margin =
            v_fma(-3 * terms, shape.d, minus_two_log(midpoint(word), REAL_BITS, 0));
        g.margin = v_select(is_open & v_greater(root, 0), margin, slack);
    }
    return g;
}

/* -1 / (2 x), kept finite. */
ISO_MATH vreal decay_rate(vreal x) { return v_max((real)-0.5 / x, -REAL_GREATEST); }

typedef struct gamma_setup {
    vreal rate, scale, factor; /* the rate of decay is 0, unless the shape was raised */
    vcondition is_valid;
} gamma_setup;

ISO_MATH gamma_setup prepare_gamma(vreal alpha, vreal scale)
{
    const vcondition is_valid = is_size(alpha) & is_size(scale);
    const gamma_setup setup = {decay_rate(v_abs(alpha)) * raise_of(alpha), scale,
                               v_min(alpha, scale), is_valid};
    return setup;
}

ISO_MATH vreal gamma_value(iso_dtype dtype, const gamma_setup *s, gamma_proposal g)
{
    if (in_any(v_less(s->rate, 0)))
        g.value *= exponential_of(g.margin * s->rate);
    const vreal y =
        v_select(v_greater(s->factor, 0), v_max(g.value * s->scale, least_positive(dtype)), 0);
    return or_nan(s->is_valid, v_select(v_greater(g.margin, 0), y, REJECTED));
}

typedef struct beta_setup {
    vreal shares[2], rate; /* a raised shape's rate of decay is its share of the greater rate */
    vcondition is_valid;
} beta_setup;

ISO_MATH beta_setup prepare_beta(vreal a, vreal b)
{
    const vreal least = v_min(a, b);
    const vcondition is_valid = v_greater(least, 0) & is_finite(a) & is_finite(b);
    const beta_setup setup = {
        {least / a * raise_of(a), least / b * raise_of(b)}, decay_rate(least), is_valid};
    return setup;
}

/* x / (x + y). Only the ratio of their decays is applied, so they never both vanish. */
ISO_MATH vreal beta_value(iso_dtype dtype, const beta_setup *s, gamma_proposal x, gamma_proposal y)
{
    if (in_any(v_greater(s->shares[0] + s->shares[1], 0))) {
        const vreal lead = v_fma(x.margin, s->shares[0], -y.margin * s->shares[1]);
        const vreal ratio = exponential_of(v_abs(lead) * s->rate);
        x.value *= v_select(v_greater(lead, 0), ratio, 1);
        y.value *= v_select(v_less(lead, 0), ratio, 1);
    }
    const vreal half = x.value * (real)0.5;
    const vreal share = half / v_fma(y.value, (real)0.5, half);
    const vreal kept = v_min(v_max(share, least_positive(dtype)), below_one(dtype));
    const vcondition accepted = v_greater(x.margin, 0) & v_greater(y.margin, 0);
    return or_nan(s->is_valid, v_select(accepted, kept, REJECTED));
}
