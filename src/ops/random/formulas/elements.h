/* Values that are made one at a time, for a set of one lane: integers, masks, choices and truncated
 * normals whose parameters differ from element to element. */
#pragma once

#include "math/convert.h"
#include "ops/random/draw_plan.h"
#include "ops/random/formulas/cuts.h"
#include "ops/random/formulas/distributions.h"

__extension__ typedef unsigned __int128 double_word;

/* Where a value's random integer lies: it is number `slot` of its block. */
typedef struct site {
    uint64_t key, position;
    uint32_t slot;
} site;

/* Retry 0 is the value's own word. */
ISO_MATH_COLD uint64_t word_at(site at, bool wide, uint32_t retry)
{
    const philox_words block = philox(philox_counter(at.position, retry), at.key);
    const uint64_t half = at.slot >= (wide ? 1 : 2) ? philox_half(block, 1) : philox_half(block, 0);
    return wide ? half : (uint32_t)(half >> at.slot % 2 * 32);
}

/* ---- Integers ---- */

/* Below a span of at least 1, as integers_u32 and integers_u64 give it. */
ISO_MATH uint64_t integer_below(site at, bool wide, uint64_t word, uint64_t span)
{
    for (uint32_t retry = 1;; retry++) {
        const double_word product =
            wide ? (double_word)word * span : (double_word)(word * (uint32_t)span);
        const uint64_t low = wide ? (uint64_t)product : (uint32_t)product;
        if (!v_rare(low < span) ||
            low >= (wide ? (0 - span) % span : (uint32_t)(0 - span) % (uint32_t)span))
            return (uint64_t)(product >> (wide ? 64 : 32));
        word = word_at(at, wide, retry);
    }
}

/* A span of 0 stands for all of the word's values. */
ISO_MATH uint64_t integer_from(site at, bool wide, uint64_t word, uint64_t low, uint64_t span)
{
    return span ? low + integer_below(at, wide, word, span) : word;
}

/* A bound that was read from a dtype as 64 bits, less `less`, and kept within the output's dtype.
 */
ISO_MATH iso_integer held_bound(iso_dtype dtype, iso_dtype from, uint64_t bits, int less)
{
    const iso_integer bound = (from == ISO_U64 ? (iso_integer)bits : (int64_t)bits) - less;
    const iso_integer least = iso_least_integer(dtype);
    const iso_integer greatest = iso_greatest_integer(dtype);
    return bound < least ? least : bound > greatest ? greatest : bound;
}

ISO_MATH uint64_t integer_value(const iso_draw_plan *plan, bool wide, site at, uint64_t word,
                                uint64_t first, uint64_t second)
{
    const iso_integer min = held_bound(plan->dtype, plan->parameters[0].dtype, first, 0);
    const iso_integer max = held_bound(plan->dtype, plan->parameters[1].dtype, second,
                                       plan->dist == ISO_DIST_INTEGERS_BELOW);
    const uint64_t span = max < min ? 1 : (uint64_t)(max - min) + 1;
    return integer_from(at, wide, word, (uint64_t)min, wide ? span : (uint32_t)span);
}

/* The place that step `step` of a shuffle swaps with. */
ISO_MATH uint32_t swap_value(site at, uint32_t word, uint32_t step, uint32_t length)
{
    return step + (uint32_t)integer_below(at, false, word, length - step);
}

/* ---- Masks ---- */

/* What is left of p 2^32 after the word. From 1 up the value is 1, and from 0 down it is 0. */
ISO_MATH double bernoulli_rest(uint32_t word, double p) { return v_fma(p, 0x1p32, -(double)word); }

ISO_MATH bool bernoulli_is_tied(double rest) { return (rest > 0) & (rest < 1); }

/* The same for p 2^24 and the word's top 24 bits, which nearly always decide. */
ISO_MATH float short_rest(uint32_t word, float p)
{
    return v_fma(p, 0x1p24F, -v_from_digits(word >> 8));
}

ISO_MATH bool bernoulli_value(site at, uint32_t word, double p)
{
    double rest = bernoulli_rest(word, p);
    for (uint32_t retry = 1; v_rare(bernoulli_is_tied(rest)); retry++)
        rest = bernoulli_rest((uint32_t)word_at(at, false, retry), rest);
    return rest >= 1;
}

/* ---- Choices ---- */

ISO_MATH uint64_t choice_share(uint64_t total, uint64_t word)
{
    return (uint64_t)((double_word)word * total >> 64);
}

/* A step of a binary search for the first running sum that exceeds the share. It is among the
 * `left` sums from `first` on, and afterwards among `left - left / 2`. */
ISO_MATH uint64_t choice_step(const uint64_t *sums, uint64_t first, uint64_t left, uint64_t share)
{
    return first + (left / 2 & (0 - (uint64_t)(sums[first + left / 2 - 1] <= share)));
}

/* ---- Floats ---- */

/* A uniform's bounds in float32: `low` is rounded up, unless it equals `high`. Bounds that float32
 * cannot tell apart give NaN. */
ISO_MATH pair_f32 narrow_bounds(double low, double high)
{
    const float nearest = (float)low;
    const uint32_t step = 1 - 2 * (v_bits(nearest) >> 31);
    const uint32_t first = v_bits(nearest) + step * ((nearest < low) & (low != high));
    const uint32_t are_merged = (v_float(first) == (float)high) & (low != high);
    const uint32_t are_invalid = are_merged | (low < -0x1.fffffep127);
    const pair_f32 bounds = {v_float(first | F32_NAN * are_invalid), (float)high};
    return bounds;
}

/* The dtype's least value from x up, for an x that it can hold. */
ISO_MATH_COLD double rounded_up(iso_dtype dtype, double x)
{
    const uint64_t bits = bits_from_double(dtype, x);
    const double nearest = double_of(dtype, bits);
    return nearest < x ? double_of(dtype, v_bits(nearest) & F64_SIGN ? bits - 1 : bits + 1)
                       : nearest;
}

ISO_MATH double greatest_float(iso_dtype dtype)
{
    return dtype == ISO_F64    ? 0x1.fffffffffffffp1023
           : dtype == ISO_F32  ? 0x1.fffffep127
           : dtype == ISO_BF16 ? 0x1.fep127
                               : 0x1.ffcp15;
}

/* With the checks and bounds of distribution_floats.c. The value is exact in the working dtype. */
ISO_MATH double truncated_value(const iso_draw_plan *plan, uint64_t word, double mean, double std,
                                double a, double b)
{
    const iso_dtype dtype = plan->dtype;
    const double max = greatest_float(dtype);
    const double reach = normal_reach(dtype);
    if (!(a <= b && std >= 0 && std <= max && v_abs(mean) <= max &&
          v_fma(v_max(a, v_min(b, 0) - reach), std, mean) >= -max &&
          v_fma(v_min(b, v_max(a, 0) + reach), std, mean) <= max))
        return v_float((uint64_t)F64_NAN);
    if (a == b || std == 0) {
        const double constant = std == 0 ? mean : v_fma(a, std, mean);
        return (dtype == ISO_F64 ? constant : (float)constant) + 0;
    }
    double p[REAL_PARAMETERS];
    UNROLL
    for (int i = 0; i < REAL_PARAMETERS; i++)
        p[i] = plan->base.distribution.f64[i];
    if (plan->cuts.count)
        set_cuts(p, dtype, a, b);
    p[REAL_SCALE] *= std;
    p[REAL_SHIFT] = mean;
    set_bounds(p, rounded_up(dtype, v_max(v_fma(a, std, mean), -max)),
               -rounded_up(dtype, -v_min(v_fma(b, std, mean), max)));
    if (p[REAL_TOP] < p[REAL_BOTTOM])
        return v_float((uint64_t)F64_NAN);
    if (dtype == ISO_F64)
        return random_floats_f64(FORMULA_truncated, dtype, word, word, p).first;
    float narrow[REAL_PARAMETERS];
    UNROLL
    for (int i = 0; i < REAL_PARAMETERS; i++)
        narrow[i] = (float)p[i];
    return random_floats_f32(FORMULA_truncated, dtype, (uint32_t)word, (uint32_t)word, narrow)
        .first;
}
