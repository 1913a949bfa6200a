/* Moves a generator's state, which other streams may be moving too. */
#pragma once

#include "gpu/kernels/port.h"
#include "ops/random/gpu/arguments.h"
#include "ops/random/formulas/jax_state.h"
#include "ops/random/formulas/rng_state.h"

/* For one thread of a block. The holder is running, so the wait ends. */
DEVICE void spin_for(uint64_t *word)
{
    while (atomic_exchange(word, 1))
        nap();
}

DEVICE void lock(uint64_t *word)
{
    spin_for(word);
    fence();
}

DEVICE void unlock(uint64_t *word)
{
    fence();
    atomic_write(word, 0);
}

/* Adds `blocks` to the position, and gives the state from before. */
DEVICE iso_rng_state fetch_state(iso_rng_state *s, uint64_t blocks)
{
    return {atomic_add(&s->position, blocks), atomic_read(&s->key), atomic_read(&s->high)};
}

/* Most draws only add to the position. They hold the lock too, so that no seed comes between the
 * position and the key, but they need no release fence, which is the slow kind. Their one write is
 * an atomic add. It has happened once its result is back, and the second fence waits for that. */
DEVICE iso_rng_state advance(iso_rng_cell *cell, uint64_t blocks)
{
    spin_for(&cell->lock);
    fence_acquire();
    const iso_rng_state found = fetch_state(&cell->state, blocks);
    fence_acquire();
    atomic_exchange(&cell->lock, 0);
    return found;
}

/* For one thread of a block. Gives the state that it found. `jax` tells whether the move is one of
 * that engine's, so that other kernels go without its code. */
DEVICE iso_rng_state apply(iso_rng_cell *cell, const iso_rng_change &change, bool jax)
{
    if (change.move == ISO_ADVANCE)
        return advance(cell, change.value.position);
    iso_rng_state *s = &cell->state;
    lock(&cell->lock);
    iso_rng_state found = fetch_state(s, 0);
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
