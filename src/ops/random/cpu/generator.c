#include "ops/random/cpu/kernels.h"

#include "lanes/host.h"

#include "cpu/pool.h"
#include "ops/random/formulas/jax_state.h"
#include "ops/random/formulas/rng_state.h"
#include "ops/random/rng.h"

#include <stdlib.h>
#include <string.h>

/* A tile is built when a draw first needs it, so a small one costs little. */
static iso_status xorwow_seed(iso_stream *stream, const iso_rng *rng)
{
    (void)stream;
    *rng->xorwow.head = (iso_xorwow_head){.seeded = rng->cell->state};
    return ISO_OK;
}

static iso_status rng_open(iso_rng *rng, iso_rng_state state)
{
    rng->cell = malloc(sizeof *rng->cell);
    if (!rng->cell)
        return ISO_FAIL(ISO_ERR_MEMORY, "out of memory for a generator");
    rng->cell->state = state;
    return rng->xorwow.engines ? xorwow_seed(NULL, rng) : ISO_OK;
}

static iso_status rng_close(iso_rng *rng)
{
    free(rng->cell);
    return ISO_OK;
}

/* Gives the state that it found. The accesses are atomic for philox, which has no lock. */
static iso_rng_state apply(iso_rng_cell *cell, iso_rng_change change)
{
    iso_rng_state *s = &cell->state;
    const uint64_t blocks = change.move == ISO_ADVANCE ? change.value.position : 0;
    iso_rng_state found = {__atomic_fetch_add(&s->position, blocks, __ATOMIC_RELAXED),
                           __atomic_load_n(&s->high, __ATOMIC_RELAXED),
                           __atomic_load_n(&s->key, __ATOMIC_RELAXED)};
    if (change.move != ISO_ADVANCE) {
        const iso_rng_state next = iso_is_jax_move(change.move) ? jax_changed(&found, change)
                                                                : state_changed(found, change);
        __atomic_store_n(&s->position, next.position, __ATOMIC_RELAXED);
        __atomic_store_n(&s->high, next.high, __ATOMIC_RELAXED);
        __atomic_store_n(&s->key, next.key, __ATOMIC_RELAXED);
    }
    return found;
}

static iso_status rng_change(iso_stream *stream, iso_rng_cell *cell, iso_rng_change change,
                             iso_rng_state *before)
{
    (void)stream;
    const iso_rng_state found = apply(cell, change);
    if (before)
        *before = found;
    return ISO_OK;
}

static iso_status draw(iso_stream *stream, const iso_random_plan *plan)
{
    (void)stream;
    PER_ISA(iso_cpu_random)
    (plan, plan->cell ? apply(plan->cell, plan->advance) : (iso_rng_state){0});
    return ISO_OK;
}

static iso_status draw_xorwow(iso_stream *stream, const iso_xorwow_plan *plan)
{
    (void)stream;
    PER_ISA(iso_cpu_xorwow)(plan, apply(plan->draw.cell, plan->draw.advance).position);
    return ISO_OK;
}

static iso_status draw_torch_cuda(iso_stream *stream, const iso_torch_cuda_plan *plan)
{
    (void)stream;
    PER_ISA(iso_cpu_torch_cuda)(plan, apply(plan->draw.cell, plan->draw.advance));
    return ISO_OK;
}

static iso_status draw_twister(iso_stream *stream, const iso_twister_plan *plan)
{
    (void)stream;
    iso_parallel(1, PER_ISA(iso_cpu_twister), (void *)plan);
    return ISO_OK;
}

static iso_status words_save(iso_stream *stream, const iso_rng *rng, void *to)
{
    (void)stream;
    if (rng->xorwow.engines)
        PER_ISA(iso_cpu_xorwow_build)(&rng->xorwow);
    memcpy(to, rng->words, rng->word_bytes);
    return ISO_OK;
}

static iso_status words_restore(iso_stream *stream, const iso_rng *rng, const void *from)
{
    (void)stream;
    memcpy(rng->words, from, rng->word_bytes);
    if (rng->xorwow.engines)
        memset(rng->xorwow.head->tiles, 1, sizeof rng->xorwow.head->tiles);
    return ISO_OK;
}

const iso_random_backend PER_ISA(iso_random_backend) = {
    .open = rng_open,
    .close = rng_close,
    .change = rng_change,
    .draw = draw,
    .xorwow_seed = xorwow_seed,
    .xorwow = draw_xorwow,
    .torch_cuda = draw_torch_cuda,
    .twister = draw_twister,
    .words_save = words_save,
    .words_restore = words_restore,
};
