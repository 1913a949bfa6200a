/* Poisson and binomial counts, in float64. A Poisson is the limit of a binomial, so both take the
 * same two methods: inversion for a mean below 10, and otherwise Hormann's transformed rejection.
 */
#pragma once

#include "ops/random/formulas/continuous.h"

#define INVALID_COUNT UINT64_MAX
#define REJECTED_COUNT (UINT64_MAX - 1)

/* An inversion gets this far only by rounding, and is then rejected. */
enum { INVERSION_STEPS = 64 };

ISO_MATH vf64 nearest_integer(vf64 x) { return (x + REAL_ROUNDER) - REAL_ROUNDER; }

/* For an integer below 2^51 in size, modulo 2^64. */
ISO_MATH vu64 small_integer(vf64 x)
{
    return v_bits(x + REAL_ROUNDER) - v_bits(v_real(REAL_ROUNDER));
}

/* Splits x, from 0 to 2^63, into the nearest integer and a rest. */
ISO_MATH vu64 split_integer(vf64 x, vf64 *rest)
{
    const vf64 high = nearest_integer(x * 0x1p-32);
    const vf64 low = v_fma(high, -0x1p32, x);
    *rest = low - nearest_integer(low);
    return (small_integer(high) << 32) + small_integer(low);
}

/* ln x! - ln(sqrt(2 pi x) (x / e)^x), from the inverse of a positive integer x. */
ISO_MATH vf64 stirling_error(vf64 inverse)
{
    return POLYNOMIAL(stirling_terms_f64, inverse * inverse) * inverse;
}

/* 2 (x ln(x / m) + m - x + stirling_error), for m = x + gap and inverse = 1 / x. */
ISO_MATH vf64 deviance(vf64 x, vf64 inverse, vf64 gap)
{
    return v_fma(log_excess(gap * inverse), x, 2 * stirling_error(inverse));
}

/* A binomial counts the rarer outcome, whose chance is p. Only it uses the fields from `n` on. */
typedef struct count_setup {
    vf64 mean; /* NaN if the parameters are invalid */
    /* For an inversion: the inverse of the chance of 0, or else -1. */
    vf64 start;
    /* For a rejection: the mean is whole + rest, and the hat is a / s^2 + b. */
    vu64 whole;
    vf64 rest, a, b, height, offset;
    vu64 n, flip; /* `flip` has all bits set if the other outcome is asked for */
    vf64 trials, p, odds;
} count_setup;

ISO_MATH void prepare_hat(count_setup *s, vf64 variance)
{
    s->whole = split_integer(s->mean, &s->rest);
    s->b = v_fma(v_sqrt(variance), 2.53, 1.15);
    s->a = v_fma(s->b, 0.0248, v_fma(s->p, 0.01, -0.0873));
    const vf64 height = (1.13 + 1.9 / s->b) * variance;
    s->height = height * height * 0x1.921fb54442d18p2; /* 2 pi */
}

ISO_MATH count_setup prepare_poisson(vf64 lam)
{
    count_setup s;
    __builtin_memset(&s, 0, sizeof s);
    s.mean = or_nan(is_size(lam) & v_less(lam, 0x1.0000000000001p62), lam);
    s.start = v_real(-1);
    if (in_any(v_less(s.mean, 10)))
        s.start = v_select(v_less(s.mean, 10), exponential_of(lam), s.start);
    if (in_any(v_less(s.start, 0)))
        prepare_hat(&s, s.mean);
    return s;
}

/* n is invalid if its top bit is set. */
ISO_MATH count_setup prepare_binomial(vu64 n, vf64 p)
{
    count_setup s;
    __builtin_memset(&s, 0, sizeof s);
    s.n = n;
    s.flip = v_select(v_greater(p, 0.5), ~v_uint(0), 0);
    s.p = v_select(v_greater(p, 0.5), 1 - p, p);
    s.trials = v_from_uint(n);
    s.mean = or_nan(is_size(s.p) & v_less(n, F64_SIGN), s.trials * s.p);
    s.start = v_real(-1);
    const vf64 q = 1 - s.p;
    if (in_any(v_less(s.mean, 10))) {
        s.odds = s.p / q;
        const vf64 log = v_fma(log_excess(-s.p), 0.5, s.p) * s.trials;
        s.start = v_select(v_less(s.mean, 10), exponential_of(log), s.start);
    }
    if (in_any(v_less(s.start, 0))) {
        const vf64 total = s.trials + 2;
        prepare_hat(&s, (s.trials + 1) * s.p * q);
        s.height *= total;
        s.offset = 2 * stirling_error(1 / total);
    }
    return s;
}

/* The least k whose CDF exceeds u. Both sides are kept divided by the chance of 0, and multiplied
 * by k!, so no step divides. Once `left` is negative, it stays so. */
ISO_MATH vu64 invert_count(bool binomial, const count_setup *s, vu64 word)
{
    const vmask64 is_small = v_greater(s->start, 0);
    vf64 left = v_select(is_small, v_from_digits(word >> 11) * 0x1p-53 * s->start, -1) - 1;
    vf64 term = v_select(is_small, v_real(1), 0);
    vu64 count = v_uint(0);
    double k = 0;
    NO_UNROLL
    while (k < INVERSION_STEPS) {
        const vmask64 goes_on = v_greater(left, -REAL_LEAST);
        if (!in_any(goes_on))
            break;
        count = v_select(goes_on, count + 1, count);
        term *= binomial ? (s->trials - k) * s->odds : s->mean;
        k += 1;
        left = v_fma(left, k, -term);
    }
    const vu64 most = v_uint(INVERSION_STEPS - 1);
    return v_select(v_less(binomial ? v_min(most, s->n) : most, count), v_uint(REJECTED_COUNT),
                    count);
}

/* How far the proposed count lies from `whole`. It also gives 1 / s. */
ISO_MATH vf64 step_of(const count_setup *s, vu64 word, vf64 *inverse)
{
    const vf64 u = v_one_and(word >> 12) - (1.5 - 0x1p-52) - 0x1p-53;
    *inverse = 1 / (0.5 - v_abs(u));
    return nearest_integer(v_fma(v_fma(s->a * *inverse, 2, s->b), u, s->rest));
}

/* Accepts a part of what propose_count does, without a logarithm. That pays only where the rest can
 * be gathered together. `bound` is squeeze_bound's. */
ISO_MATH vu64 squeezed_count(const count_setup *s, vf64 bound, const vu64 *words)
{
    vf64 inverse;
    const vf64 step = step_of(s, words[0], &inverse);
    const vmask64 accepted = v_less(inverse, 1 / 0.07) & v_less(v_from_uint(words[1]), bound);
    return v_select(accepted, s->whole + small_integer(step), REJECTED_COUNT);
}

ISO_MATH vf64 squeeze_bound(const count_setup *s) { return (0.91 - 4.2 / s->b) * 0x1p64; }

/* The chance of k is written with x = k + 1 and y = n - k + 1, in Loader's saddle-point form. Each
 * deviance takes its distance from the mean, which is exact, so nothing large cancels. */
ISO_MATH vu64 propose_count(bool binomial, const count_setup *s, const vu64 *words)
{
    vf64 inverse;
    const vf64 step = step_of(s, words[0], &inverse);
    const vf64 x = (s->mean - s->rest) + (step + 1);
    const vf64 y = binomial ? (s->trials + 2) - x : v_real(1);
    const vf64 gap = binomial ? v_fma(s->p, 2, s->rest - (step + 1)) : s->rest - (step + 1);
    const vf64 hat = v_fma(s->a * inverse, inverse, s->b);
    const vf64 divisor = 1 / (hat * hat * (x * y)); /* one division serves all three */
    const vf64 both = divisor * (hat * hat);
    const vf64 v = midpoint(words[1]);
    vf64 limit = v_fma(minus_two_log(v * v * s->height * divisor, 128, 0), 0.5, s->offset);
    if (binomial)
        limit -= deviance(y, both * x, -gap);
    const vmask64 accepted = v_greater(v_min(x, y), 0) & v_less(v_abs(step), 0x1p50) &
                             v_greater(limit, deviance(x, both * y, gap));
    return v_select(accepted, s->whole + small_integer(step), REJECTED_COUNT);
}

/* From the count of the rarer outcome, which may be REJECTED_COUNT. */
ISO_MATH vu64 asked_count(bool binomial, const count_setup *s, vu64 count)
{
    const vu64 flipped = (count ^ s->flip) + ((s->n + 1) & s->flip);
    return binomial ? v_select(v_less(count, F64_SIGN), flipped, count) : count;
}

/* An attempt takes two words. */
ISO_MATH vu64 attempt_count(bool binomial, const count_setup *s, const vu64 *words)
{
    vu64 count = v_uint(0);
    if (in_any(v_less(s->start, 0)))
        count = propose_count(binomial, s, words);
    if (in_any(v_greater(s->start, 0)))
        count = v_select(v_greater(s->start, 0), invert_count(binomial, s, words[0]), count);
    return v_select(v_is_nan(s->mean), v_uint(INVALID_COUNT), asked_count(binomial, s, count));
}
