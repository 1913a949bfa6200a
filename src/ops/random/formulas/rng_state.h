/* Finds the state that a part of a draw starts from. */
#pragma once

#include "ops/random/plan.h"

ISO_MATH iso_rng_state state_advanced(iso_rng_state state, iso_rng_move move, uint64_t blocks)
{
    state.position += blocks;
    state.high += move == ISO_ADVANCE_WIDE && state.position < blocks;
    return state;
}

/* The state that lies `blocks` further into a draw. */
ISO_MATH iso_rng_state state_within(const iso_random_plan *plan, iso_rng_state state,
                                    uint64_t blocks)
{
    return state_advanced(state, plan->cell ? plan->advance.move : ISO_ADVANCE, blocks);
}

ISO_MATH iso_rng_state state_changed(iso_rng_state state, iso_rng_change change)
{
    if (change.move == ISO_ADVANCE || change.move == ISO_ADVANCE_WIDE)
        return state_advanced(state, change.move, change.value.position);
    if (change.move == ISO_REPLACE)
        return change.value;
    state.key = change.value.key;
    if (change.move == ISO_REWIND)
        state.position = state.high;
    return state;
}

/* The state of the row that an index lies in. The index becomes one within that row. */
ISO_MATH iso_rng_state state_of_row(const iso_keys *keyed, uint64_t *index)
{
    const int64_t row = (int64_t)(*index >> keyed->row_bits);
    *index -= (uint64_t)row << keyed->row_bits;
    const uint64_t position = keyed->positions ? keyed->positions[row * keyed->position_stride] : 0;
    const iso_rng_state state = {position, keyed->keys[row * keyed->key_stride], 0};
    return state;
}
