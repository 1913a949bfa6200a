/* Attention, in the order of docs/attention.md.
 *
 * The queries of all the heads that share a key head are the rows of one matrix. A task takes some
 * of those rows. It packs a block of keys and values, which stay in the second-level cache, and
 * takes a tile of rows at a time through them. When there are too few rows to share among the
 * threads, as in decoding, each segment of keys is a task of its own. */
#pragma once

#include "ops/attention/cpu/team.h"

enum { TILE = 12, MOST_ROWS = 32 * TILE, LEAST_ROWS = 4 * TILE, MOST_SPLIT_ROWS = 8 * TILE };

/* A row's state is its padded weighted sums, and then these. */
enum { SUMS = 0, TOP = SUMS + ATTENTION_SUMS, TOTAL, STATE_EXTRA = 16 };

typedef struct forward_call {
    team team;
    int64_t group, all_rows; /* of one key head */
    int64_t rows, chunks;    /* in a task, and such tasks for one key head */
    int64_t segments;        /* the most that a task's keys can touch, if those are split; or 0 */
    int64_t pitch;           /* of the states */
    real *segment_states;
} forward_call;

typedef struct forward_task {
    const forward_call *call;
    const iso_attention_plan *plan;
    int64_t batch, key_head, first_row;
    int rows;
    iso_attention_sequence sequence;
    iso_attention_range range; /* the slots that any row sees */

    query *queries;
    char *packed_queries;
    real *states, *totals;
    real *scores, *bias, *keys, *values;
    void *packed_keys, *packed_values;
    spare_room spare;
} forward_task;

static void take_forward_room(arena *a, forward_task *t, const forward_call *c)
{
    const iso_attention_plan *plan = c->team.plan;
    const int64_t rows = min_i64(c->all_rows, MOST_ROWS);
    t->queries = take(a, (size_t)rows * sizeof(query));
    t->packed_queries = take(a, (size_t)rows * left_bytes(plan, plan->size));
    t->states = take_reals(a, rows, c->pitch);
    t->totals = take_reals(a, rows, c->pitch);
    t->scores = take_reals(a, TILE, PITCH);
    t->bias = take_reals(a, TILE, PITCH);
    t->keys = take_reals(a, BLOCK, padded(plan->size));
    t->values = take_reals(a, BLOCK, padded(plan->value_size));
    t->packed_keys = take(a, right_bytes(plan, BLOCK, plan->size));
    t->packed_values = take(a, right_bytes(plan, BLOCK, plan->value_size));
    t->spare = take_spare_room(a, plan);
}

/* Later queries see more keys under a causal mask, so their tasks come first. */
static forward_task open_forward_task(const forward_call *c, int64_t index, arena own)
{
    const iso_attention_plan *plan = c->team.plan;
    forward_task t = {.call = c, .plan = plan};
    take_forward_room(&own, &t, c);
    t.key_head = index % plan->key_heads;
    t.batch = index / plan->key_heads % plan->batch;
    t.first_row = (c->chunks - 1 - index / plan->key_heads / plan->batch) * c->rows;
    t.rows = (int)min_i64(c->rows, c->all_rows - t.first_row);
    t.sequence = sequence_of(&c->team, t.batch);
    t.range.first = attention_seen(plan, &t.sequence, t.first_row / c->group).first;
    t.range.end = attention_seen(plan, &t.sequence, (t.first_row + t.rows - 1) / c->group).end;
    return t;
}

static int64_t head_of(const forward_task *t, int64_t row)
{
    return t->key_head * t->call->group + (t->first_row + row) % t->call->group;
}

static int64_t query_of(const forward_task *t, int64_t row)
{
    return (t->first_row + row) / t->call->group;
}

static void read_queries(const forward_task *t)
{
    const iso_attention_plan *plan = t->plan;
    for (int64_t i = 0; i < t->rows; i++) {
        const int64_t head = head_of(t, i);
        const int64_t index = query_of(t, i);
        t->queries[i] = query_at(plan, &t->sequence, t->batch, head, index);
        pack_left(
            plan, t->packed_queries + (size_t)i * left_bytes(plan, plan->size),
            view_rows(&plan->q, attention_offset(&plan->q, t->batch, head, index), 1, plan->size));
    }
}

/* The greatest lane, in every lane. */
ISO_MATH vreal greatest(vreal x)
{
    UNROLL
    for (uint32_t step = LANES / WIDTH; step < LANES; step *= 2)
        x = v_max(x, (vreal)v_pick((vf32)x, v_lane_numbers() ^ step));
    return x;
}

/* Makes a row's scores into logits, and gives the highest of those and `top`. */
ISO_MATH vreal raise_top(bool tensor_core, real *x, const real *bias, span keys, real factor,
                         vreal top)
{
    __auto_type nans = v_is_nan(top);
    for (int j = keys.from; j < keys.to; j += WIDTH) {
        vreal logit = load(x + j) * factor;
        if (bias) {
            logit = R(attention_masked_logit)(tensor_core, load(x + j), factor, load(bias + j));
            logit = unless_hidden(load(bias + j), logit, HIDDEN);
        }
        store(x + j, logit);
        nans |= v_is_nan(logit);
        top = v_max(top, logit);
    }
    return v_rare(nans) ? v_real((real)__builtin_nan("")) : greatest(top);
}

typedef real weight_sums
    __attribute__((vector_size(ATTENTION_SUMS * sizeof(real)), aligned(sizeof(real))));

/* Makes a tile's scores into weights, and brings its states up to date for them. Each stage takes
 * all the rows, since one row alone is a long chain of dependent steps. */
ISO_MATH void weigh(bool tensor_core, const forward_task *t, real *states, int rows, sight s)
{
    const real factor = R(attention_factor)(tensor_core, t->plan->scale);
    const int64_t pitch = t->call->pitch;
    const int64_t extras = pitch - STATE_EXTRA;
    vreal tops[TILE];
    for (int64_t i = 0; i < rows; i++) {
        real *x = t->scores + i * PITCH;
        const vreal top = v_real(states[i * pitch + extras + TOP]);
        tops[i] = s.bias ? raise_top(tensor_core, x, s.bias + i * PITCH, s.keys, factor, top)
                         : raise_top(tensor_core, x, NULL, s.keys, factor, top);
    }
    for (int64_t i = 0; i < rows; i++) {
        real *x = t->scores + i * PITCH;
        for (int j = s.keys.from; j < s.keys.to; j += WIDTH)
            store(x + j, R(attention_weight)(tensor_core, load(x + j), tops[i]));
    }
    for (int64_t i = 0; i < rows; i++) {
        real *state = states + i * pitch;
        real *x = t->scores + i * PITCH;
        const vreal shrink = R(attention_weight)(tensor_core, v_real(state[extras + TOP]), tops[i]);
        for (int j = 0; j < extras; j += WIDTH)
            store(state + j, load(state + j) * shrink);
        weight_sums sums = *(weight_sums *)(state + extras + SUMS) * shrink[0];
        for (int j = s.keys.from; j < s.keys.to; j += ATTENTION_SUMS)
            sums += *(weight_sums *)(x + j);
        *(weight_sums *)(state + extras + SUMS) = sums;
        state[extras + TOP] = tops[i][0];
        for (int j = s.keys.from; tensor_core && j < s.keys.to; j += WIDTH)
            store(x + j, v_rounded(t->plan->q.dtype, load(x + j)));
    }
}

/* The keys and values are read when the first tile needs them. */
static void attend_to_block(const forward_task *t, real *states, int64_t slot)
{
    const iso_attention_plan *plan = t->plan;
    block b;
    open_block(&b, plan, t->batch, t->key_head, t->range, slot);
    strided_matrix keys = {0};
    terms values = {0};
    for (int64_t i = 0; i < t->rows; i += TILE) {
        const int rows = (int)min_i64(TILE, t->rows - i);
        const char *queries = t->packed_queries + (size_t)i * left_bytes(plan, plan->size);
        real *tile = states + i * t->call->pitch;
        const sight s = look(t->bias, &b, t->queries + i, rows);
        if (!s.keys.to)
            continue;
        const bool is_first = !keys.data;
        if (is_first)
            keys = find_rows(t->keys, &b.keys, &plan->k, plan->size);
        if (needs_no_packing(plan, keys, t->rows)) {
            score_unpacked(t->scores, (const real *)queries, rows, keys);
        } else {
            if (is_first)
                pack_right(plan, t->packed_keys, transposed(keys));
            score(plan, t->scores, queries, rows, t->packed_keys, s.present, plan->size);
        }
        if (uses_tensor_cores(plan))
            weigh(true, t, tile, rows, s);
        else
            weigh(false, t, tile, rows, s);
        if (is_first)
            values.rows = find_rows(t->values, &b.keys, &plan->v, plan->value_size);
        if (is_first && !needs_no_packing(plan, values.rows, t->rows))
            values = pack_terms(plan, t->packed_values, values.rows);
        add_terms(plan, &t->spare, tile, t->call->pitch,
                  (weights){t->scores, s.hides ? s.bias : NULL, false, rows, s.present}, &values);
    }
}

/* The task's segments are those from 0 up to the first that has no keys. */
static iso_attention_range segment_of(const forward_task *t, int64_t segment)
{
    const int64_t slot =
        aligned_slot(&t->sequence, t->range.first, ATTENTION_SEGMENT) + segment * ATTENTION_SEGMENT;
    return attention_within(t->range, slot, slot + ATTENTION_SEGMENT);
}

static bool has_keys(iso_attention_range range) { return range.first < range.end; }

static void attend_to_segment(const forward_task *t, real *states, iso_attention_range segment)
{
    const int64_t pitch = t->call->pitch;
    clear(states, t->rows * pitch);
    for (int64_t i = 1; i <= t->rows; i++)
        states[i * pitch - STATE_EXTRA + TOP] = R(attention_first_top)()[0];
    for (int64_t slot = aligned_slot(&t->sequence, segment.first, BLOCK);
         has_keys(segment) && slot < segment.end; slot += BLOCK)
        attend_to_block(t, states, slot);
    for (int64_t i = 1; i <= t->rows; i++) {
        real *extras = states + i * pitch - STATE_EXTRA;
        const real *l = extras + SUMS;
        extras[TOTAL] = ((l[0] + l[1]) + (l[2] + l[3])) + ((l[4] + l[5]) + (l[6] + l[7]));
    }
}

static void merge(const forward_task *t, real *totals, const real *states)
{
    const bool tensor_core = uses_tensor_cores(t->plan);
    const int64_t extras = t->call->pitch - STATE_EXTRA;
    for (int i = 0; i < t->rows; i++, totals += t->call->pitch, states += t->call->pitch) {
        const vreal tops[] = {v_real(totals[extras + TOP]), v_real(states[extras + TOP])};
        const vreal top = R(attention_higher)(tops[0], tops[1]);
        const vreal old = R(attention_weight)(tensor_core, tops[0], top);
        const vreal new = R(attention_weight)(tensor_core, tops[1], top);
        for (int j = 0; j < extras; j += WIDTH)
            store(totals + j, R(attention_merged)(load(totals + j), old, load(states + j), new));
        totals[extras + TOTAL] = R(attention_merged)(v_real(totals[extras + TOTAL]), old,
                                                     v_real(states[extras + TOTAL]), new)[0];
        totals[extras + TOP] = top[0];
    }
}

static void write_results(const forward_task *t, const real *totals)
{
    const iso_attention_plan *plan = t->plan;
    const int64_t extras = t->call->pitch - STATE_EXTRA;
    for (int64_t i = 0; i < t->rows; i++, totals += t->call->pitch) {
        const vreal top = v_real(totals[extras + TOP]);
        const vreal total = v_real(totals[extras + TOTAL]);
        const int64_t head = head_of(t, i);
        const int64_t index = query_of(t, i);
        write_line(&plan->y, attention_offset(&plan->y, t->batch, head, index), totals,
                   plan->value_size, R(attention_inverse)(top, total));
        if (plan->lse.data)
            ((real *)plan->lse.data)[attention_offset(&plan->lse, t->batch, head, index)] =
                R(attention_lse)(uses_tensor_cores(plan), top, total)[0];
    }
}

/* Merging the first segment is a copy, so that one is summed in the totals themselves. */
static void attend_to_all(team *crew, int64_t index, arena own)
{
    const forward_task t = open_forward_task((forward_call *)crew, index, own);
    read_queries(&t);
    attend_to_segment(&t, t.totals, segment_of(&t, 0));
    for (int64_t segment = 1; has_keys(segment_of(&t, segment)); segment++) {
        attend_to_segment(&t, t.states, segment_of(&t, segment));
        merge(&t, t.totals, t.states);
    }
    write_results(&t, t.totals);
}

static real *states_of(const forward_call *c, int64_t index, int64_t segment)
{
    return c->segment_states + (index * c->segments + segment) * c->rows * c->pitch;
}

static void attend_to_one(team *crew, int64_t index, arena own)
{
    const forward_call *c = (forward_call *)crew;
    const int64_t segment = index % c->segments;
    const forward_task t = open_forward_task(c, index / c->segments, own);
    if (segment && !has_keys(segment_of(&t, segment)))
        return;
    read_queries(&t);
    attend_to_segment(&t, states_of(c, index / c->segments, segment), segment_of(&t, segment));
}

static void merge_all(team *crew, int64_t index, arena own)
{
    const forward_call *c = (forward_call *)crew;
    const forward_task t = open_forward_task(c, index, own);
    for (int64_t segment = 1; has_keys(segment_of(&t, segment)); segment++)
        merge(&t, states_of(c, index, 0), states_of(c, index, segment));
    write_results(&t, states_of(c, index, 0));
}

static void take_forward_scratch(arena *a, team *crew)
{
    forward_call *c = (forward_call *)crew;
    take_team(a, crew);
    c->segment_states =
        take_reals(a, c->segments * crew->plan->batch * crew->plan->key_heads * c->rows, c->pitch);
}

static void run_forward_phases(team *crew)
{
    const forward_call *c = (forward_call *)crew;
    const int64_t tasks = crew->plan->batch * crew->plan->key_heads * c->chunks;
    if (c->segments)
        run_phase(crew, attend_to_one, tasks * c->segments);
    run_phase(crew, c->segments ? merge_all : attend_to_all, tasks);
}

static iso_status run_forward(iso_stream *stream, const iso_attention_plan *plan, size_t *bytes)
{
    forward_call c = {.team = {.plan = plan, .workers = workers_for(plan)},
                      .group = plan->heads / plan->key_heads,
                      .pitch = padded(plan->value_size) + STATE_EXTRA};
    c.all_rows = c.group * plan->queries;
    const int64_t matrices = plan->batch * plan->key_heads;
    const int64_t enough = c.team.workers > 1 ? 4 * c.team.workers : 1;
    const bool splits =
        matrices < enough && c.all_rows <= MOST_SPLIT_ROWS && plan->slots > ATTENTION_SEGMENT;
    c.segments = splits ? ceil_div(plan->slots, ATTENTION_SEGMENT) + 1 : 0;
    const int64_t chunks =
        max_i64(ceil_div(c.all_rows, MOST_ROWS),
                splits ? 1 : min_i64(ceil_div(enough, matrices), c.all_rows / LEAST_ROWS));
    c.rows = min_i64(c.all_rows, round_up(ceil_div(c.all_rows, chunks), TILE));
    c.chunks = ceil_div(c.all_rows, c.rows);

    arena one = {0};
    take_forward_room(&one, &(forward_task){0}, &c);
    c.team.worker_bytes = one.used;
    return run_call(stream, &c.team, take_forward_scratch, run_forward_phases, bytes);
}
