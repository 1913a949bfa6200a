/* The recipes of the jax engine. Each value takes one Threefry result, whose counter is its index.
 * They come in blocks like philox's, so that the same kernels place them. */
#pragma once

#include "ops/random/formulas/distributions.h"
#include "ops/random/formulas/threefry.h"

/* Integers draw from both children of the key, and the rest from the key itself. */
typedef struct jax_keys {
    threefry_words first, second;
} jax_keys;

ISO_MATH jax_keys jax_keys_of(iso_formula formula, uint64_t key)
{
    jax_keys keys = {threefry_splat(key), threefry_splat(key)};
    if (formula == FORMULA_jax_integers) {
        keys.first = threefry(keys.first, threefry_splat(0));
        keys.second = threefry(keys.second, threefry_splat(1));
    }
    return keys;
}

/* The raw bits of the block whose first value has the index `counter`. */
ISO_MATH vblock jax_bits(bool wide, threefry_words key, philox_words counter)
{
    const vword at = counter.w[0];
    const vblock high = v_block_of_words(counter.w[1], counter.w[1], counter.w[1], counter.w[1]);
    vblock b = v_block_of_words(at, at + 1, at + (wide ? 1 : 2), at + 3);
    UNROLL
    for (int i = 0; i < BLOCK_VECTORS; i += wide ? 2 : 1) {
        const threefry_words index = {high.v[i], b.v[i]};
        const threefry_words x = threefry(key, index);
        b.v[i] = wide ? x.low : x.high ^ x.low;
        if (wide)
            b.v[i | 1] = x.high;
    }
    if (!wide)
        return b;
    return v_block_of_wide(v_wide(v_block_word(b, 0), v_block_word(b, 1)),
                           v_wide(v_block_word(b, 2), v_block_word(b, 3)));
}

/* A number with the remainder of x * limit + y, as JAX's arithmetic wraps it. */
ISO_MATH vu64 jax_join(const iso_range *range, vu64 x, vu64 y)
{
    if (range->span > JAX_SHORT_SPAN)
        return remainder_u64(range, x) * range->limit + remainder_u64(range, y);
    return v_mul_wide(v_high(x), range->weights[1]) + v_mul_wide(v_low(x), (uint32_t)range->limit) +
           v_mul_wide(v_high(y), range->weights[0]) + (y & 0xffffffffU);
}

/* The first child's bits count `limit` times, which is 0 for a large span. */
ISO_MATH vblock jax_integers(bool wide, const iso_range *range, const jax_keys *keys,
                             philox_words counter)
{
    vblock y = jax_bits(wide, keys->second, counter);
    if (range->limit) {
        const vblock x = jax_bits(wide, keys->first, counter);
        if (wide)
            y = v_block_of_wide(jax_join(range, v_block_wide(x, 0), v_block_wide(y, 0)),
                                jax_join(range, v_block_wide(x, 1), v_block_wide(y, 1)));
        UNROLL
        for (int i = 0; !wide && i < BLOCK_VECTORS; i++)
            y.v[i] = remainder_u32(range, x.v[i]) * (uint32_t)range->limit +
                     remainder_u32(range, y.v[i]);
    }
    return block_plus(wide, block_remainders(wide, range, y), range->low);
}

/* A float32 uniform's 23 digits are compared with p's. */
ISO_MATH vblock jax_bernoulli(uint32_t digits, vblock b)
{
    UNROLL
    for (int i = 0; i < BLOCK_VECTORS; i++)
        b.v[i] >>= 9;
    return bernoulli_untied(digits, b);
}

/* As `distribute`. */
ISO_MATH vblock jax_distribute(iso_formula formula, iso_dtype dtype, const iso_distribution *d,
                               const jax_keys *keys, philox_words counter)
{
    const bool wide = dtype_bytes(dtype) == 8;
    if (formula == FORMULA_jax_integers)
        return jax_integers(wide, &d->range, keys, counter);
    const vblock bits = jax_bits(wide, keys->first, counter);
    if (formula == FORMULA_jax_bernoulli)
        return jax_bernoulli(d->p.digit, bits);
    return formula == FORMULA_jax_bits ? bits : block_floats(formula, dtype, d, bits);
}
