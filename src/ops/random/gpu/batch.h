/* A warp's batch of blocks: see random.cu. */
#pragma once

#include "ops/random/gpu/counters.h"

/* `count` blocks from the state's on. A few more may be drawn, but they are never stored in y. */
struct batch {
    iso_rng_state state;
    uint32_t count, lane;
    bool is_direct;    /* or else its values wait in shared memory */
    char *y, *waiting; /* of the thread's next block */
};

/* A thread's blocks lie so many bytes apart. */
template <int BYTES> constexpr size_t block_step = size_t{32} * (BYTES == 8 ? 16 : 4 * BYTES);

/* A thread's blocks in one pass through a loop. More save instructions, and take longer to build.
 */
template <iso_formula FORMULA, class T> DEVICE constexpr uint32_t group_size()
{
    if (FORMULA == FORMULA_tf_truncated || (FORMULA == FORMULA_jax_normal && sizeof(T) == 8))
        return 1;
    if (IS_JAX(FORMULA) || FORMULA == FORMULA_truncated)
        return 2;
    return FORMULA == FORMULA_normal && sizeof(T) < 8 ? 8 : 4;
}

/* The block that is `ahead` after the thread's next. */
template <int BYTES> DEVICE void put_block(const batch &b, uint32_t ahead, vblock values)
{
    const size_t at = ahead * block_step<BYTES>;
    if constexpr (BYTES >= 4) {
        if (b.is_direct)
            store_quad((float *)(b.y + at), quad_of(values));
        else
            *(quad *)(b.waiting + at) = quad_of(values);
    } else {
        unsigned_of<size_t{4} * BYTES> packed;
        store_block(BYTES, (char *)&packed, values);
        if (b.is_direct)
            store_global((decltype(packed) *)(b.y + at), packed);
        else
            *(decltype(packed) *)(b.waiting + at) = packed;
    }
}

template <int BYTES> DEVICE void pass_blocks(batch &b, uint32_t count)
{
    b.y += count * block_step<BYTES>;
    b.waiting += count * block_step<BYTES>;
}

template <iso_formula FORMULA>
constexpr bool may_retry = FORMULA == FORMULA_integers || FORMULA == FORMULA_short_integers ||
                           FORMULA == FORMULA_bernoulli;

/* A narrow span of 64-bit integers has so many bits at most. */
constexpr int NARROW_BITS = 22;

/* The lower word of each value adds less than the span to the upper word's product. That seldom
 * matters in a narrow span, so the lower word is left out. */
DEVICE vblock narrow_try(const iso_range &range, philox_words words, bool &is_doubtful)
{
    const auto span = (uint32_t)range.span;
    const uint64_t most[] = {v_mul_wide(words.w[1], span) + span,
                             v_mul_wide(words.w[3], span) + span};
    is_doubtful = v_min_u32(v_low(most[0]), v_low(most[1])) <= span;
    return v_block_of_wide(range.low + v_high(most[0]), range.low + v_high(most[1]));
}

/* As values_from, with no retry. The values are right unless `is_doubtful` is set. */
template <iso_formula FORMULA, iso_dtype DTYPE, bool NARROW>
DEVICE vblock first_try(const iso_distribution &d, uint64_t key, philox_words counter,
                        philox_words words, bool &is_doubtful)
{
    if constexpr (NARROW) {
        return narrow_try(d.range, words, is_doubtful);
    } else if constexpr (FORMULA == FORMULA_bernoulli) {
        is_doubtful = bernoulli_ties(d.p.digit, philox_block(words));
        return bernoulli_untied(d.p.digit, philox_block(words));
    } else if constexpr (may_retry<FORMULA> && DTYPE == ISO_U64) {
        const wide_products p = try_u64(&d.range, FORMULA == FORMULA_short_integers, words);
        is_doubtful = v_min_u32(v_high(p.low[0]), v_high(p.low[1])) <= v_high(d.range.limit);
        return v_block_of_wide(p.high[0], p.high[1]);
    } else if constexpr (FORMULA == FORMULA_integers) {
        const products p = try_u32(&d.range, words);
        const uint32_t *low = p.low.v;
        is_doubtful = v_min_u32(v_min_u32(low[0], low[1]), v_min_u32(low[2], low[3])) <
                      (uint32_t)d.range.limit;
        return block_narrowed(bytes_of<DTYPE>, p.high);
    } else {
        return values_from<FORMULA, DTYPE>(d, key, counter, words);
    }
}
