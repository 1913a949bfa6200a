/* Moves a generator's state, which other streams may be moving too. */
#pragma once

#include "gpu/kernels/port.h"
#include "ops/random/gpu/arguments.h"
#include "ops/random/formulas/jax_state.h"
#include "ops/random/formulas/rng_state.h"

/* For one thread of a block. The holder is running, so the wait ends. */
DEVICE void lock(uint64_t *word)
{
    while (atomic_exchange(word, 1))
        nap();
    fence();
}

DEVICE void unlock(uint64_t *word)
{
    fence();
    atomic_write(word, 0);
}

DEVICE iso_rng_state read_state(const iso_rng_state *s)
{
    return {atomic_read(&s->position), atomic_read(&s->high), atomic_read(&s->key)};
}

/* For one thread of a block. Gives the state that it found. `jax` tells whether the move is one of
 * that engine's, so that other kernels go without its code. */
DEVICE iso_rng_state apply(iso_rng_cell *cell, const iso_rng_change &change, bool jax)
{
    iso_rng_state *s = &cell->state;
    if (change.move == ISO_ADVANCE)
        return {atomic_add(&s->position, change.value.position), atomic_read(&s->high),
                atomic_read(&s->key)};
    lock(&cell->lock);
    iso_rng_state found = read_state(s);
    const iso_rng_state next = jax ? jax_changed(&found, change) : state_changed(found, change);
    atomic_write(&s->position, next.position);
    atomic_write(&s->high, next.high);
    atomic_write(&s->key, next.key);
    unlock(&cell->lock);
    return found;
}

/* The state that rng_change left at `reserved`. If that is null, the only block reserves. */
DEVICE iso_rng_state starting_state(const iso_random_plan &plan, const iso_rng_state *reserved,
                                    bool jax)
{
    if (reserved)
        return *reserved;
    SHARED iso_rng_state found;
    if (thread_id() == 0)
        found = apply(plan.cell, plan.advance, jax);
    barrier();
    return found;
}
