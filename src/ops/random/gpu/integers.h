/* philox's integers, for a warp's whole and aligned piece: see random.cu. */
#pragma once

#include "ops/random/gpu/store.h"
#include "ops/random/formulas/distributions.h"

/* Gives a bit for each word of the values that this try rejects. */
DEVICE uint32_t try_integers(iso_formula formula, iso_dtype dtype, const iso_range &range,
                             philox_words words, vblock &values)
{
    if (dtype == ISO_U64) {
        const wide_products p = try_u64(&range, formula == FORMULA_short_integers, words);
        values = v_block_of_wide(p.high[0], p.high[1]);
        return (p.low[0] < range.limit ? 3 : 0) | (p.low[1] < range.limit ? 12 : 0);
    }
    const products p = try_u32(&range, words);
    values = p.high;
    uint32_t rejected = 0;
    UNROLL
    for (int i = 0; i < 4; i++)
        rejected |= p.low.v[i] < (uint32_t)range.limit ? 1U << i : 0;
    return rejected;
}

/* A cheaper test, which may also reject a try that is good. */
DEVICE bool may_reject(iso_formula formula, iso_dtype dtype, const iso_range &range,
                       philox_words words, vblock &values)
{
    if (dtype == ISO_U64) {
        const wide_products p = try_u64(&range, formula == FORMULA_short_integers, words);
        values = v_block_of_wide(p.high[0], p.high[1]);
        return v_min_u32(v_high(p.low[0]), v_high(p.low[1])) <= v_high(range.limit);
    }
    const products p = try_u32(&range, words);
    values = p.high;
    return v_min_u32(v_min_u32(p.low.v[0], p.low.v[1]), v_min_u32(p.low.v[2], p.low.v[3])) <
           (uint32_t)range.limit;
}

/* Draws the thread's blocks of the iterations in `pending`, and gives each to keep(iteration,
 * block). Each thread goes at its own pace, so none waits while another retries. */
template <iso_formula FORMULA, iso_dtype DTYPE, class Keep>
DEVICE void retry_integers(const iso_range &range, iso_rng_state state, uint32_t lane,
                           uint32_t pending, Keep keep)
{
    vblock b = {};
    NO_UNROLL
    for (uint32_t missing = 15; pending;) {
        const uint32_t iteration = (uint32_t)count_trailing_zeros(pending);
        const philox_words words =
            philox(block_counter(state, 1, lane + 32 * iteration), state.key);
        vblock next;
        const uint32_t rejected = try_integers(FORMULA, DTYPE, range, words, next);
        UNROLL
        for (int i = 0; i < 4; i++)
            b.v[i] = missing >> i & 1 ? next.v[i] : b.v[i];
        missing &= rejected;
        state.high = missing ? (uint32_t)state.high + 1 : 0;
        if (!missing) {
            keep(iteration, quad_of(b));
            pending &= pending - 1;
            missing = 15;
        }
    }
}

/* Stores every first try without a branch, and then draws the rejected blocks again. Scattered
 * stores are slow, so if there would be many, the blocks wait in shared memory instead. */
template <iso_formula FORMULA, iso_dtype DTYPE>
DEVICE void fill_integers(const iso_range &range, iso_rng_state state, quad *y, uint32_t lane)
{
    if (range.limit >> (8 * dtype_bytes(DTYPE) - 6) == 0) {
        uint32_t pending = 0;
        UNROLL_LONG
        for (size_t iteration = 0; iteration < GPU_RANDOM_ITERATIONS; iteration++) {
            const philox_words words =
                philox(block_counter(state, 1, lane + 32 * iteration), state.key);
            vblock b;
            pending |= may_reject(FORMULA, DTYPE, range, words, b) ? 1U << iteration : 0;
            store_quad(y[32 * iteration].v, quad_of(b));
        }
        retry_integers<FORMULA, DTYPE>(range, state, lane, pending,
                                       [&](size_t iteration, quad q) { y[32 * iteration] = q; });
        return;
    }
    constexpr uint32_t WAITING = 8;
    SHARED quad waiting[WAITING][GPU_THREADS];
    NO_UNROLL
    for (size_t done = 0; done < GPU_RANDOM_ITERATIONS; done += WAITING) {
        retry_integers<FORMULA, DTYPE>(
            range, state, lane, ((1U << WAITING) - 1) << done,
            [&](uint32_t iteration, quad q) { waiting[iteration % WAITING][thread_id()] = q; });
        warp_barrier();
        UNROLL
        for (uint32_t iteration = 0; iteration < WAITING; iteration++)
            store_quad(y[32 * (done + iteration)].v, waiting[iteration][thread_id()]);
    }
}
