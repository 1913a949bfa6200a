/* The gradients of attention, in the order of docs/attention.md.
 *
 * A task is one segment of one head's queries. It takes each block of keys that those see, and a
 * chunk of the queries at a time through it. That gives the task's own rows of dq, and one chain
 * for each row of dk and dv. Tasks take turns to add those chains to a block's totals. */
#pragma once

#include "ops/attention/cpu/team.h"

enum { CHUNK = 3 * GRAIN, MOST_CHUNKS = (ATTENTION_SEGMENT + CHUNK - 1) / CHUNK };

/* The two sides of the gradients. dk is made of q, and dv of dy. */
enum { KEYS, VALUES, SIDES };

typedef struct backward_call {
    team team;
    const iso_attention_backward_plan *plan;
    int64_t group, segments; /* of queries */
    int64_t blocks;          /* the most that a sequence's keys touch */
    int widths[SIDES];
    iso_attention_view outputs[SIDES];
    iso_attention_view totals[SIDES]; /* in the outputs, if those can hold them */
    _Atomic int64_t *turns;           /* for each block, the tasks that have added to it */
} backward_call;

typedef struct backward_side {
    char *packed_queries; /* q or dy, for scores */
    char *packed_terms;
    terms chunks[MOST_CHUNKS];
    real *keys; /* k or v, if they have to be gathered */
    void *packed_keys;
    real *scores; /* of a chunk. The keys' become p, and the values' ds */
    real *chains; /* of the block's rows of dk or dv */
} backward_side;

typedef struct backward_task {
    const backward_call *call;
    const iso_attention_plan *plan;
    int64_t batch, key_head, head, first_query;
    int rows;
    iso_attention_sequence sequence;

    query *queries;
    real *tops, *deltas, *bias;
    backward_side sides[SIDES];
    void *key_terms;
    real *dq_chains, *dq_totals;
    spare_room spare;
} backward_task;

static void take_backward_room(arena *a, backward_task *t, const backward_call *c)
{
    const iso_attention_plan *plan = c->team.plan;
    const int64_t rows = round_up(min_i64(plan->queries, ATTENTION_SEGMENT), CHUNK);
    t->queries = take(a, (size_t)rows * sizeof(query));
    t->tops = take_reals(a, rows, 1);
    t->deltas = take_reals(a, rows, 1);
    t->bias = take_reals(a, CHUNK, PITCH);
    for (int i = 0; i < SIDES; i++) {
        backward_side *side = t->sides + i;
        const int width = c->widths[i];
        side->packed_queries = take(a, (size_t)rows * left_bytes(plan, width));
        side->packed_terms = take(a, (size_t)rows / CHUNK * right_bytes(plan, CHUNK, width));
        side->keys = take_reals(a, BLOCK, padded(width));
        side->packed_keys = take(a, right_bytes(plan, BLOCK, width));
        side->scores = take_reals(a, CHUNK, PITCH);
        side->chains = take_reals(a, BLOCK, padded(width));
    }
    t->key_terms = take(a, right_bytes(plan, BLOCK, plan->size));
    t->dq_chains = take_reals(a, rows, padded(plan->size));
    t->dq_totals = take_reals(a, rows, padded(plan->size));
    t->spare = take_spare_room(a, plan);
}

/* The slots that a segment of the queries sees, but for the mask. */
static iso_attention_range range_of(const backward_task *t, int64_t segment)
{
    const int64_t first = segment * ATTENTION_SEGMENT;
    const int64_t last = min_i64(first + ATTENTION_SEGMENT, t->plan->queries) - 1;
    return (iso_attention_range){attention_seen(t->plan, &t->sequence, first).first,
                                 attention_seen(t->plan, &t->sequence, last).end};
}

/* Each query's chain runs in a lane. */
static void find_deltas(real *deltas, strided_matrix dy, strided_matrix y)
{
    vreal strips[2][ATTENTION_MAX_SIZE];
    for (int64_t i = 0; i < dy.rows; i += WIDTH) {
        pack_strips(strips[0], transposed(rows_of(dy, i, min_i64(WIDTH, dy.rows - i))));
        pack_strips(strips[1], transposed(rows_of(y, i, min_i64(WIDTH, dy.rows - i))));
        vreal delta = v_real(0);
        for (int64_t k = 0; k < dy.columns; k++)
            delta = v_fma(strips[0][k], strips[1][k], delta);
        store(deltas + i, delta);
    }
}

static strided_matrix chunk_of(const backward_task *t, const iso_attention_view *view,
                               int64_t first, int width)
{
    return view_rows(view, attention_offset(view, t->batch, t->head, t->first_query + first),
                     min_i64(CHUNK, t->rows - first), width);
}

static void read_chunk(backward_task *t, int64_t first)
{
    const iso_attention_plan *plan = t->plan;
    const iso_attention_backward_plan *more = t->call->plan;
    for (int i = 0; i < SIDES; i++) {
        backward_side *side = t->sides + i;
        const int width = t->call->widths[i];
        const strided_matrix m = chunk_of(t, i == KEYS ? &plan->q : &more->dy, first, width);
        pack_left(plan, side->packed_queries + (size_t)first * left_bytes(plan, width), m);
        side->chunks[first / CHUNK] = pack_terms(
            plan, side->packed_terms + (size_t)first / CHUNK * right_bytes(plan, CHUNK, width), m);
    }
    find_deltas(t->deltas + first, chunk_of(t, &more->dy, first, plan->value_size),
                chunk_of(t, &plan->y, first, plan->value_size));
    for (int64_t i = first; i < min_i64(first + CHUNK, t->rows); i++) {
        const int64_t index = t->first_query + i;
        const real lse =
            ((real *)plan->lse.data)[attention_offset(&plan->lse, t->batch, t->head, index)];
        t->queries[i] = query_at(plan, &t->sequence, t->batch, t->head, index);
        t->tops[i] = R(attention_top_of_lse)(uses_tensor_cores(plan), v_real(lse))[0];
        if (more->dlse.data)
            t->deltas[i] -=
                ((real *)more->dlse.data)[attention_offset(&more->dlse, t->batch, t->head, index)];
    }
}

/* Makes one query's scores into p and ds. */
ISO_MATH void differentiate(bool tensor_core, real *p, real *ds, const real *bias, span keys,
                            real factor, vreal top, real delta)
{
    for (int j = keys.from; j < keys.to; j += WIDTH) {
        const vreal logit =
            bias ? R(attention_masked_logit)(tensor_core, load(p + j), factor, load(bias + j))
                 : load(p + j) * factor;
        const vreal weight = R(attention_probability)(tensor_core, logit, top);
        const vreal slope = weight * (load(ds + j) - delta);
        store(p + j, bias ? unless_hidden(load(bias + j), weight, 0) : weight);
        store(ds + j, bias ? unless_hidden(load(bias + j), slope, 0) : slope);
    }
}

static void differentiate_chunk(const backward_task *t, const block *b, int64_t first, int rows,
                                sight s)
{
    const bool tensor_core = uses_tensor_cores(t->plan);
    const real factor = R(attention_factor)(tensor_core, t->plan->scale);
    const iso_attention_view *dmask = &t->call->plan->dmask;
    const int from = (int)max_i64(s.present.from, b->keys.present.first - b->keys.first);
    for (int64_t i = 0; i < rows; i++) {
        real *p = t->sides[KEYS].scores + i * PITCH;
        real *ds = t->sides[VALUES].scores + i * PITCH;
        const vreal top = v_real(t->tops[first + i]);
        const real delta = t->deltas[first + i];
        if (tensor_core || s.bias)
            differentiate(tensor_core, p, ds, s.bias ? s.bias + i * PITCH : NULL, s.keys, factor,
                          top, delta);
        else
            differentiate(false, p, ds, NULL, s.keys, factor, top, delta);
        if (dmask->data)
            write_line(dmask,
                       attention_offset(dmask, t->batch, t->head, t->first_query + first + i) +
                           (b->keys.first + from) * dmask->column,
                       ds + from, s.present.to - from, v_real(1));
        for (int j = s.keys.from; tensor_core && j < s.keys.to; j += WIDTH) {
            store(p + j, v_rounded(t->plan->q.dtype, v_canonical(load(p + j))));
            store(ds + j, v_rounded(t->plan->q.dtype, v_canonical(load(ds + j))));
        }
    }
}

/* Packs the block, and starts its chains. Gives its keys. */
static terms read_block(const backward_task *t, const block *b)
{
    terms keys = {0};
    for (int i = 0; i < SIDES; i++) {
        const backward_side *side = t->sides + i;
        const int width = t->call->widths[i];
        const strided_matrix m =
            find_rows(side->keys, &b->keys, i == KEYS ? &t->plan->k : &t->plan->v, width);
        pack_right(t->plan, side->packed_keys, transposed(m));
        clear(side->chains, m.rows * padded(width));
        if (i == KEYS)
            keys = pack_terms(t->plan, t->key_terms, m);
    }
    return keys;
}

/* Gives false if the queries see none of the block. */
static bool differentiate_block(backward_task *t, const block *b, real *dq_chains)
{
    const iso_attention_plan *plan = t->plan;
    const backward_call *c = t->call;
    terms keys = {0};
    for (int64_t first = 0; first < t->rows; first += CHUNK) {
        const int rows = (int)min_i64(CHUNK, t->rows - first);
        const sight s = look(t->bias, b, t->queries + first, rows);
        if (!s.keys.to)
            continue;
        if (!keys.packed)
            keys = read_block(t, b);
        for (int i = 0; i < SIDES; i++)
            score(plan, t->sides[i].scores,
                  t->sides[i].packed_queries + (size_t)first * left_bytes(plan, c->widths[i]), rows,
                  t->sides[i].packed_keys, s.present, c->widths[i]);
        differentiate_chunk(t, b, first, rows, s);
        if (c->plan->dq.data)
            add_terms(
                plan, &t->spare, dq_chains + first * padded(plan->size), padded(plan->size),
                (weights){t->sides[VALUES].scores, s.hides ? s.bias : NULL, false, rows, s.present},
                &keys);
        for (int i = 0; i < SIDES; i++) {
            const int64_t pitch = padded(c->widths[i]);
            const weights w = {t->sides[i == KEYS ? VALUES : KEYS].scores + s.keys.from,
                               s.hides ? s.bias + s.keys.from : NULL,
                               true,
                               s.present.to - s.present.from,
                               {0, rows}};
            if (c->outputs[i].data)
                add_terms(plan, &t->spare, t->sides[i].chains + s.keys.from * pitch, pitch, w,
                          t->sides[i].chunks + first / CHUNK);
        }
    }
    return keys.packed != NULL;
}

static void add_line(real *totals, const real *chains, int count)
{
    for (int j = 0; j < count; j += WIDTH)
        v_store_part((float *)(totals + j),
                     (vf32)(load_up_to(totals + j, count - j) + load(chains + j)),
                     words_in(count - j));
}

/* How many tasks come before this one, of those that have keys in the block at `slot`. */
static int64_t turn_of(const backward_task *t, int64_t slot)
{
    int64_t in_a_head = 0;
    int64_t earlier = 0;
    for (int64_t segment = 0; segment < t->call->segments; segment++) {
        const iso_attention_range part = attention_within(range_of(t, segment), slot, slot + BLOCK);
        in_a_head += part.first < part.end;
        earlier += part.first < part.end && segment * ATTENTION_SEGMENT < t->first_query;
    }
    return t->head % t->call->group * in_a_head + earlier;
}

/* Each task that this waits for has begun, and waits only for earlier ones. */
static void add_chains(const backward_task *t, const block *b, int64_t slot, bool has_chains)
{
    const backward_call *c = t->call;
    const int64_t turn = turn_of(t, slot);
    _Atomic int64_t *turns = c->turns + (t->batch * t->plan->key_heads + t->key_head) * c->blocks +
                             ceil_div(slot, BLOCK);
    for (unsigned spins = 0; *turns != turn;)
        iso_pause(&spins);
    for (int i = 0; has_chains && i < SIDES; i++) {
        const iso_attention_view *totals = c->totals + i;
        for (int64_t at = b->keys.present.first; totals->data && at < b->keys.present.end; at++)
            add_line((real *)totals->data + attention_offset(totals, t->batch, t->key_head, at),
                     t->sides[i].chains + (at - b->keys.first) * padded(c->widths[i]),
                     c->widths[i]);
    }
    *turns = turn + 1;
}

static void clear_dmask(const backward_task *t)
{
    const iso_attention_view *dmask = &t->call->plan->dmask;
    const size_t size = (size_t)dtype_bytes(dmask->dtype);
    for (int64_t i = t->first_query; dmask->data && i < t->first_query + t->rows; i++) {
        char *row = address_of(dmask, attention_offset(dmask, t->batch, t->head, i));
        if (dmask->column == 1)
            memset(row, 0, (size_t)t->plan->slots * size);
        else
            copy_elements(row, dmask->column, (double[2]){0}, 0, t->plan->slots, (int64_t)size);
    }
}

/* Tasks of different key heads come together, since those never wait for each other. */
static void differentiate_segment(team *crew, int64_t index, arena own)
{
    const backward_call *c = (backward_call *)crew;
    const iso_attention_plan *plan = crew->plan;
    const int64_t place = index / plan->key_heads / plan->batch;
    backward_task t = {.call = c, .plan = plan};
    take_backward_room(&own, &t, c);
    t.key_head = index % plan->key_heads;
    t.batch = index / plan->key_heads % plan->batch;
    t.head = t.key_head * c->group + place / c->segments;
    t.first_query = place % c->segments * ATTENTION_SEGMENT;
    t.rows = (int)min_i64(ATTENTION_SEGMENT, plan->queries - t.first_query);
    t.sequence = sequence_of(crew, t.batch);
    for (int64_t first = 0; first < t.rows; first += CHUNK)
        read_chunk(&t, first);
    clear_dmask(&t);

    /* The first segment's chains are summed in the totals themselves. */
    const int sums = t.rows * padded(plan->size);
    const iso_attention_range range = range_of(&t, place % c->segments);
    real *chains = t.dq_totals;
    clear(chains, sums);
    for (int64_t slot = aligned_slot(&t.sequence, range.first, BLOCK);
         range.first < range.end && slot < range.end; slot += BLOCK) {
        block b;
        open_block(&b, plan, t.batch, t.key_head, range, slot);
        add_chains(&t, &b, slot, differentiate_block(&t, &b, chains));
        const int64_t next = slot + BLOCK;
        if (next < range.end && aligned_slot(&t.sequence, next, ATTENTION_SEGMENT) != next)
            continue;
        if (chains != t.dq_totals)
            add_line(t.dq_totals, chains, sums);
        chains = t.dq_chains;
        if (next < range.end)
            clear(chains, sums);
    }
    const iso_attention_view *dq = &c->plan->dq;
    for (int64_t i = 0; dq->data && i < t.rows; i++)
        write_line(dq, attention_offset(dq, t.batch, t.head, t.first_query + i),
                   t.dq_totals + i * padded(plan->size), plan->size, v_real((real)plan->scale));
}

/* Clears the totals of ATTENTION_SEGMENT slots, or makes them into dk and dv. */
static void visit_totals(const backward_call *c, int64_t index, bool finishes)
{
    const iso_attention_plan *plan = c->team.plan;
    const int64_t head = index % plan->key_heads;
    const int64_t batch = index / plan->key_heads % plan->batch;
    const int64_t first = index / plan->key_heads / plan->batch * ATTENTION_SEGMENT;
    for (int i = 0; i < SIDES; i++) {
        const vreal factor = v_real(i == KEYS ? (real)plan->scale : 1);
        for (int64_t at = first;
             c->outputs[i].data && at < min_i64(first + ATTENTION_SEGMENT, plan->slots); at++) {
            real *row =
                (real *)c->totals[i].data + attention_offset(c->totals + i, batch, head, at);
            if (finishes)
                write_line(c->outputs + i, attention_offset(c->outputs + i, batch, head, at), row,
                           c->widths[i], factor);
            else
                clear(row, c->widths[i]);
        }
    }
}

static void clear_totals(team *crew, int64_t index, arena own)
{
    (void)own;
    visit_totals((backward_call *)crew, index, false);
}

static void finish_totals(team *crew, int64_t index, arena own)
{
    (void)own;
    visit_totals((backward_call *)crew, index, true);
}

static void take_backward_scratch(arena *a, team *crew)
{
    backward_call *c = (backward_call *)crew;
    const iso_attention_plan *plan = crew->plan;
    take_team(a, crew);
    c->turns = take(a, (size_t)(c->blocks * plan->batch * plan->key_heads) * sizeof *c->turns);
    for (int i = 0; i < SIDES; i++) {
        const iso_attention_view *output = c->outputs + i;
        c->totals[i] = *output;
        if (!output->data || (output->dtype == WORK_DTYPE && output->column == 1))
            continue;
        const int64_t head = (int64_t)plan->slots * c->widths[i];
        c->totals[i] = (iso_attention_view){take_reals(a, plan->batch * plan->key_heads, head),
                                            plan->key_heads * head,
                                            head,
                                            c->widths[i],
                                            1,
                                            WORK_DTYPE};
    }
}

static void run_backward_phases(team *crew)
{
    const backward_call *c = (backward_call *)crew;
    const iso_attention_plan *plan = crew->plan;
    const int64_t matrices = plan->batch * plan->key_heads;
    const int64_t stretches = ceil_div(plan->slots, ATTENTION_SEGMENT) * matrices;
    for (int64_t i = 0; i < c->blocks * matrices; i++)
        atomic_init(c->turns + i, 0);
    run_phase(crew, clear_totals, stretches);
    run_phase(crew, differentiate_segment, c->segments * c->group * matrices);
    run_phase(crew, finish_totals, stretches);
}

static iso_status run_backward(iso_stream *stream, const iso_attention_backward_plan *plan,
                               size_t *bytes)
{
    const iso_attention_plan *forward = &plan->forward;
    backward_call c = {.team = {.plan = forward, .workers = workers_for(forward)},
                       .plan = plan,
                       .group = forward->heads / forward->key_heads,
                       .segments = ceil_div(forward->queries, ATTENTION_SEGMENT),
                       .blocks = forward->slots ? ceil_div(forward->slots, BLOCK) + 1 : 0,
                       .widths = {forward->size, forward->value_size},
                       .outputs = {plan->dk, plan->dv}};
    arena one = {0};
    take_backward_room(&one, &(backward_task){0}, &c);
    c.team.worker_bytes = one.used;
    return run_call(stream, &c.team, take_backward_scratch, run_backward_phases, bytes);
}
