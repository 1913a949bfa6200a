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

/* A state's position and key. malloc aligns a cell for it. */
__extension__ typedef unsigned __int128 __attribute__((may_alias)) word_pair;

static word_pair pair_of(iso_rng_state state)
{
    return (word_pair)state.key << 64 | state.position;
}

/* One instruction, where the __atomic functions would call libatomic. So would clang, if it inlined
 * this. */
#ifdef __x86_64__
__attribute__((target("cx16"), noinline))
#endif
static bool
exchange(iso_rng_state *state, iso_rng_state expected, iso_rng_state next)
{
    return __sync_bool_compare_and_swap((word_pair *)state, pair_of(expected), pair_of(next));
}

/* Gives the state that it found. This is atomic for philox, whose `high` is always 0. The other
 * engines hold the generator's lock. */
static iso_rng_state apply(iso_rng_cell *cell, iso_rng_change change)
{
    iso_rng_state *s = &cell->state;
    for (;;) {
        const iso_rng_state seen = {.position = __atomic_load_n(&s->position, __ATOMIC_RELAXED),
                                    .key = __atomic_load_n(&s->key, __ATOMIC_RELAXED),
                                    .high = s->high};
        iso_rng_state found = seen;
        const iso_rng_state next = iso_is_jax_move(change.move) ? jax_changed(&found, change)
                                                                : state_changed(found, change);
        if (!exchange(s, seen, next))
            continue;
        if (next.high != seen.high)
            s->high = next.high;
        return found;
    }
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
    const iso_rng_state state = plan->cell ? apply(plan->cell, plan->advance) : (iso_rng_state){0};
    if (plan->cell || plan->keyed.row_bits > SHORT_ROW_BITS)
        PER_ISA(iso_cpu_random)(plan, state);
    else
        PER_ISA(iso_cpu_draw)(&(iso_draw_plan){*plan, .dtype = plan->distribution.dtype}, state);
    return ISO_OK;
}

static iso_status load_job(iso_stream *stream, const iso_draw_job *job)
{
    (void)stream;
    (void)job;
    return ISO_OK;
}

static iso_status run_job(iso_stream *stream, const iso_draw_job *job)
{
    (void)stream;
    const iso_random_plan *base = &job->draw.base;
    const iso_rng_state state = base->cell ? apply(base->cell, base->advance) : (iso_rng_state){0};
    if (job->weights.rows.count)
        PER_ISA(iso_cpu_sum_weights)(&job->weights);
    if (base->layout.count)
        PER_ISA(iso_cpu_draw)(&job->draw, state);
    if (job->shuffle.layout.count)
        PER_ISA(iso_cpu_shuffle)(&job->shuffle, state);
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

static iso_status twister_jump(iso_stream *stream, const iso_twister_jump *jump)
{
    (void)stream;
    PER_ISA(iso_cpu_twister_jump)(jump);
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
    .load_job = load_job,
    .run_job = run_job,
    .xorwow_seed = xorwow_seed,
    .xorwow = draw_xorwow,
    .torch_cuda = draw_torch_cuda,
    .twister = draw_twister,
    .twister_jump = twister_jump,
    .words_save = words_save,
    .words_restore = words_restore,
};
