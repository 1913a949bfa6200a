/* Derives JAX's keys, for a set of one lane. */
#pragma once

#include "ops/random/formulas/threefry.h"
#include "ops/random/plan.h"

/* Child `number` of a split, which is also what fold_in(number) gives. */
ISO_MATH uint64_t jax_child(uint64_t key, uint64_t number)
{
    const threefry_words child = threefry(threefry_splat(key), threefry_splat(number));
    return v_wide(child.low, child.high);
}

/* The state after ISO_FOLD or ISO_SPLIT. The latter also gives *found the key to draw from. */
ISO_MATH iso_rng_state jax_changed(iso_rng_state *found, iso_rng_change change)
{
    iso_rng_state next = *found;
    next.key = jax_child(found->key, change.value.position);
    if (change.move == ISO_SPLIT)
        found->key = jax_child(found->key, 1);
    return next;
}
