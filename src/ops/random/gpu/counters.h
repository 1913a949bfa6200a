/* Draws the blocks of philox, tensorflow and jax from their counters. */
#pragma once

#include "gpu/kernels/pack.h"
#include "ops/random/gpu/store.h"
#include "ops/random/formulas/jax.h"

template <iso_dtype DTYPE>
constexpr int bytes_of = DTYPE == ISO_U8                                             ? 1
                         : DTYPE == ISO_U16 || DTYPE == ISO_F16 || DTYPE == ISO_BF16 ? 2
                         : DTYPE == ISO_U32 || DTYPE == ISO_F32                      ? 4
                                                                                     : 8;

/* Takes the lowest digit off a number below 2^31. */
DEVICE uint32_t take_digit(uint32_t &number, const gpu_radix &radix)
{
    const uint32_t twice = 2 * number;
    const uint32_t rest =
        v_high(v_mul_wide(twice, v_high(radix.inverse)) + v_mul_high(twice, v_low(radix.inverse)));
    const uint32_t digit = number - rest * radix.size;
    number = rest;
    return digit;
}

template <class T> constexpr uint32_t values_of = sizeof(T) == 8 ? 2 : 4; /* in a block */

/* philox's keys, with the upper three words of a counter folded into those of the first rounds. */
struct round_keys {
    uint32_t low[PHILOX_ROUNDS], high[PHILOX_ROUNDS];
};

/* Given plain sums, nvcc would work out all of these anew in each pass through a loop. */
DEVICE round_keys round_keys_of(iso_rng_state state)
{
    round_keys keys = {{v_low(state.key)}, {v_high(state.key)}};
    UNROLL
    for (int round = 1; round < PHILOX_ROUNDS; round++) {
        keys.low[round] = v_add_apart(keys.low[round - 1], PHILOX_LOW_STEP);
        keys.high[round] = v_add_apart(keys.high[round - 1], PHILOX_HIGH_STEP);
    }
    philox_words upper = philox_counter(state.position, state.high);
    upper.w[0] = 0;
    const philox_words first = philox_round_of(upper, keys.low[0], keys.high[0]);
    const philox_words second =
        philox_round_of({{first.w[0], first.w[1]}}, keys.low[1], keys.high[1]);
    keys.high[0] = first.w[2];
    keys.low[1] = second.w[0];
    keys.high[1] = second.w[2];
    keys.high[2] ^= second.w[3];
    return keys;
}

/* The product that philox's first round makes of the counter's lowest word. It grows by a constant
 * from block to block, so a loop may find it by an add, which is quicker. */
DEVICE uint64_t first_product(uint32_t word)
{
    const philox_words words = philox_round({{word}}, 0, 0);
    return v_wide(words.w[3], words.w[2]);
}

/* The block whose counter has this first product. */
DEVICE philox_words philox_with(const round_keys &keys, uint64_t product)
{
    philox_words words = {{0, 0, v_high(product) ^ keys.high[0], v_low(product)}};
    UNROLL
    for (int round = 1; round < PHILOX_ROUNDS; round++)
        words = philox_round_of(words, keys.low[round], keys.high[round]);
    return words;
}

/* `words` is philox's block at the counter, which jax does not use. */
template <iso_formula FORMULA, iso_dtype DTYPE>
DEVICE vblock values_from(const iso_distribution &d, uint64_t key, philox_words counter,
                          philox_words words)
{
    if constexpr (IS_JAX(FORMULA)) {
        const jax_keys keys = jax_keys_of(FORMULA, key);
        return jax_distribute(FORMULA, DTYPE, &d, &keys, counter);
    } else {
        return distribute(FORMULA, DTYPE, &d, key, counter, words);
    }
}

/* The block that is `ahead` after the state's, with no carry from the counter's lowest word. */
template <iso_formula FORMULA, iso_dtype DTYPE>
DEVICE vblock values_at(const iso_distribution &d, const round_keys &keys, iso_rng_state state,
                        uint32_t ahead)
{
    const philox_words counter = block_counter(state, block_stride(FORMULA, DTYPE), ahead);
    return values_from<FORMULA, DTYPE>(d, state.key, counter,
                                       philox_with(keys, first_product(counter.w[0])));
}
