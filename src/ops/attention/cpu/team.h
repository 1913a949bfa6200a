/* The workers of one call: their scratch, and how they share its tasks. */
#pragma once

#include "cpu/pool.h"
#include "ops/attention/cpu/sight.h"
#include "runtime/stream.h"

#include <stdatomic.h>

/* The multiply-adds that are worth waking a thread for. */
#define LEAST_WORK 0x1p20

/* Hands out scratch. Without memory, it only counts. */
typedef struct arena {
    char *memory;
    size_t used;
} arena;

static void *take(arena *a, size_t bytes)
{
    void *part = a->memory ? a->memory + a->used : NULL;
    a->used += (bytes + 63) / 64 * 64;
    return part;
}

static real *take_reals(arena *a, int64_t rows, int64_t pitch)
{
    return take(a, (size_t)rows * (size_t)pitch * sizeof(real));
}

static int widest(const iso_attention_plan *plan)
{
    return (int)max_i64(plan->size, plan->value_size);
}

static spare_room take_spare_room(arena *a, const iso_attention_plan *plan)
{
    spare_room spare;
    spare.weights = take(a, uses_tensor_cores(plan) ? BLOCK * left_bytes(plan, GRAIN) : 0);
    spare.rows = take_reals(a, BLOCK, padded(widest(plan)));
    spare.packed = take(a, right_bytes(plan, BLOCK, widest(plan)));
    return spare;
}

/* It is the first member of a call's state. */
typedef struct team {
    const iso_attention_plan *plan;
    int64_t workers;
    size_t worker_bytes;
    char *scratch;   /* the workers' own */
    int32_t *firsts; /* each sequence's first_shown, if its places count from that */

    /* The phase in hand. Tasks begin in ascending order. */
    void (*run)(struct team *t, int64_t task, arena own);
    int64_t tasks;
    _Atomic int64_t claimed;
} team;

static int64_t workers_for(const iso_attention_plan *plan)
{
    /* Reading a key takes as long as a dozen queries do. */
    const double rows = (double)plan->heads * plan->queries + 12 * (double)plan->key_heads;
    const double work = (double)plan->batch * rows * (plan->slots + GRAIN) *
                        (plan->size + plan->value_size + GRAIN) * (plan->tensor_core ? 6 : 1);
    const int threads = iso_get_num_threads();
    return work < LEAST_WORK * threads ? (int64_t)(work / LEAST_WORK) + 1 : threads;
}

static void take_team(arena *a, team *t)
{
    t->scratch = take(a, (size_t)t->workers * t->worker_bytes);
    t->firsts = take(a, attention_mask_has_start(t->plan) ? (size_t)t->plan->batch * 4 : 0);
}

static void work(void *context, int64_t worker)
{
    team *t = context;
    for (int64_t task; (task = atomic_fetch_add(&t->claimed, 1)) < t->tasks;)
        t->run(t, task, (arena){t->scratch + (size_t)worker * t->worker_bytes, 0});
}

static void run_phase(team *t, void (*run)(team *, int64_t, arena), int64_t tasks)
{
    t->run = run;
    t->tasks = tasks;
    t->claimed = 0;
    iso_parallel(min_i64(t->workers, tasks), work, t);
}

static void find_first(team *t, int64_t batch, arena own)
{
    (void)own;
    t->firsts[batch] = first_shown(t->plan, batch);
}

static iso_attention_sequence sequence_of(const team *t, int64_t batch)
{
    return attention_sequence(t->plan, batch,
                              attention_mask_has_start(t->plan) ? t->firsts[batch] : 0);
}

/* `take_all` lays out the call's scratch, and `run_phases` does its work. With `bytes`, this only
 * sets that to the size of the scratch. */
static iso_status run_call(iso_stream *stream, team *t, void (*take_all)(arena *, team *),
                           void (*run_phases)(team *), size_t *bytes)
{
    arena counted = {NULL, 64};
    take_all(&counted, t);
    if (bytes) {
        *bytes = counted.used;
        return ISO_OK;
    }
    iso_hold hold;
    ISO_TRY(iso_hold_begin(&hold, stream, counted.used));
    take_all(&(arena){(char *)hold.scratch + -(uintptr_t)hold.scratch % 64, 0}, t);
    if (attention_mask_has_start(t->plan))
        run_phase(t, find_first, t->plan->batch);
    run_phases(t);
    return iso_hold_end(&hold, ISO_OK);
}
