#include "ops/random/cpu/kernels.h"

#include "lanes/host.h"

#include "cpu/kernels.h"
#include "cpu/pool.h"
#include "ops/random/formulas/jax_state.h"
#include "ops/random/formulas/rng_state.h"

#include <stdlib.h>
#include <string.h>

iso_status iso_cpu_rng_open(iso_rng *rng, iso_rng_state state)
{
    rng->cell = malloc(sizeof *rng->cell);
    if (!rng->cell)
        return ISO_FAIL(ISO_ERR_MEMORY, "out of memory for a generator");
    rng->cell->state = state;
    return rng->xorwow.engines ? iso_cpu_xorwow_seed(NULL, rng) : ISO_OK;
}

iso_status iso_cpu_rng_close(iso_rng *rng)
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
        const iso_rng_state next =
            change.move >= ISO_FOLD ? jax_changed(&found, change) : state_changed(found, change);
        __atomic_store_n(&s->position, next.position, __ATOMIC_RELAXED);
        __atomic_store_n(&s->high, next.high, __ATOMIC_RELAXED);
        __atomic_store_n(&s->key, next.key, __ATOMIC_RELAXED);
    }
    return found;
}

iso_status iso_cpu_rng_change(iso_stream *stream, iso_rng_cell *cell, iso_rng_change change,
                              iso_rng_state *before)
{
    (void)stream;
    const iso_rng_state found = apply(cell, change);
    if (before)
        *before = found;
    return ISO_OK;
}

iso_status iso_cpu_random(iso_stream *stream, const iso_random_plan *plan)
{
    (void)stream;
    const iso_cpu_isa *isa = NULL;
    ISO_TRY(iso_cpu_choose(&isa));
    isa->kernels->random(plan, plan->cell ? apply(plan->cell, plan->advance) : (iso_rng_state){0});
    return ISO_OK;
}

/* A tile is built when a draw first needs it, so a small one costs little. */
iso_status iso_cpu_xorwow_seed(iso_stream *stream, const iso_rng *rng)
{
    (void)stream;
    *rng->xorwow.head = (iso_xorwow_head){.seeded = rng->cell->state};
    return ISO_OK;
}

iso_status iso_cpu_xorwow(iso_stream *stream, const iso_xorwow_plan *plan)
{
    (void)stream;
    const iso_cpu_isa *isa = NULL;
    ISO_TRY(iso_cpu_choose(&isa));
    isa->kernels->xorwow(plan, apply(plan->draw.cell, plan->draw.advance).position);
    return ISO_OK;
}

iso_status iso_cpu_torch_cuda(iso_stream *stream, const iso_torch_cuda_plan *plan)
{
    (void)stream;
    const iso_cpu_isa *isa = NULL;
    ISO_TRY(iso_cpu_choose(&isa));
    isa->kernels->torch_cuda(plan, apply(plan->draw.cell, plan->draw.advance));
    return ISO_OK;
}

iso_status iso_cpu_twister(iso_stream *stream, const iso_twister_plan *plan)
{
    (void)stream;
    const iso_cpu_isa *isa = NULL;
    ISO_TRY(iso_cpu_choose(&isa));
    iso_parallel(1, isa->kernels->twister, (void *)plan);
    return ISO_OK;
}

iso_status iso_cpu_words_save(iso_stream *stream, const iso_rng *rng, void *to)
{
    (void)stream;
    const iso_cpu_isa *isa = NULL;
    ISO_TRY(iso_cpu_choose(&isa));
    if (rng->xorwow.engines)
        isa->kernels->xorwow_build(&rng->xorwow);
    memcpy(to, rng->words, rng->word_bytes);
    return ISO_OK;
}

iso_status iso_cpu_words_restore(iso_stream *stream, const iso_rng *rng, const void *from)
{
    (void)stream;
    memcpy(rng->words, from, rng->word_bytes);
    if (rng->xorwow.engines)
        memset(rng->xorwow.head->tiles, 1, sizeof rng->xorwow.head->tiles);
    return ISO_OK;
}
