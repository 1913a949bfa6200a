/* A thread's blocks, for a kernel that reads its recipe as it runs. */
#pragma once

#include "ops/random/gpu/counters.h"
#include "ops/random/formulas/rng_state.h"

template <iso_formula FORMULA, iso_dtype DTYPE, class T, class Put>
DEVICE void draw_recipe(const iso_random_plan &plan, iso_rng_state state, int32_t left,
                        uint32_t step, Put put)
{
    if constexpr (bytes_of<DTYPE> == sizeof(T)) {
        const uint32_t stride = block_stride(FORMULA, DTYPE);
        /* The counter's lowest word carries only between these passes. */
        NO_UNROLL
        while (left >= 0) {
            const uint32_t last = v_min_u32((uint32_t)left, ~v_low(state.position) / stride);
            const round_keys keys = round_keys_of(state);
            uint32_t block = 0;
            NO_UNROLL
            do {
                put(values_at<FORMULA, DTYPE>(plan.distribution, keys, state, block));
                block += step;
            } while (block <= last);
            left -= (int32_t)block;
            state = state_within(&plan, state, (uint64_t)block * stride);
        }
    }
}

/* Calls put(values) for every `step`th block from the state's on, up to the one that is `left`
 * after it. The recipe's values have the size of T. */
template <class T, class Put>
DEVICE void draw_blocks(const iso_random_plan &plan, gpu_recipe recipe, iso_rng_state state,
                        int32_t left, uint32_t step, Put put)
{
    switch (recipe) {
#define CASE(X, formula, dtype)                                                                    \
    case GPU_RECIPE_##formula##_##dtype:                                                           \
        return draw_recipe<FORMULA_##formula, ISO_##dtype, T>(plan, state, left, step, put);
        ISO_BLOCK_RECIPES(CASE, )
#undef CASE
    }
}
