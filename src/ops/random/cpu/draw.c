/* Walks the output of a draw that has no recipe: see chunk.h. */
#include "lanes/host.h"

#include "cpu/cursor.h"
#include "cpu/kernels/convert.h"
#include "cpu/pool.h"
#include "math/convert.h"
#include "ops/random/cpu/chunk.h"
#include "ops/random/formulas/rng_state.h"

enum { TASK_CHUNKS = 32 };

typedef struct job {
    const iso_draw_plan *plan;
    iso_rng_state state;
    int64_t run; /* each `run` elements have consecutive indices */
    int position_bits;
} job;

/* ---- Sites ---- */

/* The state that an index counts from. In a keyed draw, the index becomes one within its row. */
static iso_rng_state state_at(const job *j, uint64_t *index)
{
    const iso_random_plan *base = &j->plan->base;
    return base->cell ? j->state : state_of_row(&base->keyed, index);
}

/* Where a whole chunk of an operand lies in order, or else null. */
static void *in_place(const chunk *c, const cursor *at, int operand, iso_dtype dtype)
{
    const iso_layout *layout = at->layout;
    const bool is_flat = layout->dims[0].strides[operand] == 1 && cursor_run(at, c->count) == CHUNK;
    return is_flat ? (char *)layout->data[operand] + at->offsets[operand] * dtype_bytes(dtype)
                   : NULL;
}

static const uint64_t *listed(lane_buffer *buffer, const uint64_t *from, int64_t row,
                              int64_t stride, int64_t count)
{
    if (from && stride == 1 && count == CHUNK)
        return from + row;
    if (from)
        copy_elements(buffer, 1, from + row * stride, stride, count, sizeof *from);
    else
        memset(buffer, 0, (size_t)count * sizeof *from);
    return buffer->u64;
}

/* For keyed rows of one value each. */
static void list_rows(const iso_random_plan *base, const cursor *at, chunk *c)
{
    const iso_keys *keyed = &base->keyed;
    const int64_t row = at->x >> keyed->row_bits;
    sites *s = &c->sites;
    s->keys = listed(&s->key_buffer, keyed->keys, row, keyed->key_stride, c->count);
    s->positions =
        listed(&s->position_buffer, keyed->positions, row, keyed->position_stride, c->count);
    s->last_slot = 0;
}

/* For a run whose values own their positions. */
static void list_run(chunk *c)
{
    const uint64_t first = c->state.position + c->index;
    *c->sites.key_buffer.u64 = c->state.key;
    for (int64_t i = 0, count = c->count; i < count; i++)
        c->sites.position_buffer.u64[i] = first + (uint64_t)i;
}

static void list_each(const job *j, cursor at, chunk *c)
{
    const uint64_t step = (uint64_t)at.layout->dims[0].x;
    const int bits = j->position_bits;
    const uint32_t last_slot = (1U << bits) - 1;
    sites *s = &c->sites;
    s->last_slot = last_slot;
    for (int64_t done = 0, count = 0; done < c->count; done += count) {
        count = cursor_run(&at, c->count - done);
        uint64_t index = (uint64_t)(j->plan->base.first + at.x);
        const iso_rng_state state = state_at(j, &index);
        for (int64_t i = done; i < done + count; i++, index += step) {
            s->key_buffer.u64[i] = state.key;
            s->position_buffer.u64[i] = state.position + (index >> bits);
            s->slots.u32[i] = (uint32_t)index & last_slot;
        }
        cursor_advance(&at, count);
    }
}

static void list_sites(const job *j, const cursor *at, chunk *c)
{
    const iso_random_plan *base = &j->plan->base;
    c->sites.one_key = base->cell || c->is_run;
    c->sites.keys = c->sites.key_buffer.u64;
    c->sites.positions = c->sites.position_buffer.u64;
    if (c->is_run)
        list_run(c);
    else if (!base->cell && base->layout.dims[0].x >> base->keyed.row_bits)
        list_rows(base, at, c);
    else
        list_each(j, *at, c);
}

/* ---- Parameters ---- */

/* The dtype that a formula takes parameter k in. */
static iso_dtype taken_dtype(const iso_draw_plan *plan, int k)
{
    const iso_dist dist = plan->dist;
    if (iso_takes_integer(dist, k))
        return ISO_I64;
    if (has_short_chances(plan))
        return ISO_F32;
    const bool is_exact = dist == ISO_DIST_UNIFORM || dist == ISO_DIST_TRUNCATED_NORMAL;
    return iso_is_float(plan->dtype) && !is_exact ? iso_working_dtype(plan->dtype) : ISO_F64;
}

static void fill_numbers(chunk *c, int64_t count)
{
    for (int k = 0; k < DRAW_PARAMETERS; k++) {
        const iso_parameter *p = c->plan->parameters + k;
        const iso_dtype dtype = taken_dtype(c->plan, k);
        const uint64_t bits = p->dtype && !p->is_array ? converted(dtype, p->dtype, p->bits) : 0;
        const uint64_t word = dtype == ISO_F32 ? bits << 32 | bits : bits;
        for (int64_t i = 0; i < count; i++)
            c->parameters[k].u64[i] = word;
        c->given[k] = c->parameters + k;
    }
}

static void gather(chunk *c, int k, const cursor *from, int operand)
{
    const iso_dtype given = c->plan->parameters[k].dtype;
    const iso_dtype taken = taken_dtype(c->plan, k);
    if (!c->plan->parameters[k].is_array)
        return;
    const void *values = in_place(c, from, operand, given);
    if (!values) {
        lane_buffer *buffer = given == taken ? c->parameters + k : &c->values;
        cursor_gather(*from, operand, buffer, c->count, dtype_bytes(given));
        values = buffer;
    }
    c->given[k] = given == taken ? values : c->parameters + k;
    if (given != taken)
        PER_ISA(iso_cpu_convert)(c->parameters + k, taken, values, given, c->count);
}

/* A choice or a permutation takes its first operand's offsets. */
static void list_offsets(cursor c, uint64_t *offsets, int64_t count)
{
    const int64_t step = c.layout->dims[0].strides[DRAW_FIRST];
    for (int64_t run = 0; count; count -= run) {
        run = cursor_run(&c, count);
        for (int64_t i = 0, offset = c.offsets[DRAW_FIRST]; i < run; i++, offset += step)
            *offsets++ = (uint64_t)offset;
        cursor_advance(&c, run);
    }
}

static void gather_parameters(chunk *c, const cursor *at, int64_t element)
{
    const iso_draw_plan *plan = c->plan;
    if (plan->dist == ISO_DIST_CHOICE || plan->dist == ISO_DIST_PERMUTATION)
        list_offsets(*at, c->parameters->u64, c->count);
    for (int k = 0; k < 2; k++)
        gather(c, k, at, DRAW_FIRST + k);
    if (!plan->cuts.count)
        return;
    const cursor cuts = cursor_at(&plan->cuts, element);
    for (int k = 0; k < 2; k++)
        gather(c, 2 + k, &cuts, k);
}

/* ---- Values ---- */

/* The dtype that a formula gives. */
static iso_dtype made_dtype(const iso_draw_plan *plan)
{
    const iso_dist dist = plan->dist;
    const iso_formula formula = plan->base.distribution.formula;
    if (iso_is_float(plan->dtype))
        return iso_working_dtype(plan->dtype);
    const bool is_mask = dist ? dist == ISO_DIST_BERNOULLI : formula == FORMULA_bernoulli;
    return is_mask || dist == ISO_DIST_PERMUTATION || dtype_bytes(plan->dtype) == 8 ? plan->dtype
                                                                                    : ISO_U64;
}

/* A formula may read a parameter again after it has written y. */
static bool is_a_parameter(const chunk *c, const void *y)
{
    bool found = false;
    for (int k = 0; k < DRAW_PARAMETERS; k++)
        found |= c->given[k] == y;
    return found;
}

/* Moves the cursor past them. */
static void write_values(chunk *c, cursor *at)
{
    const iso_dist dist = c->plan->dist;
    const iso_dtype dtype = c->plan->dtype;
    const iso_dtype made = made_dtype(c->plan);
    void *own = made == dtype ? in_place(c, at, 0, dtype) : NULL;
    c->y = own && !is_a_parameter(c, own) ? own : &c->values;
    if ((iso_is_float(dtype) && dist != ISO_DIST_TRUNCATED_NORMAL) || ISO_OWNS_POSITION(dist))
        (c->wide ? PER_ISA(iso_cpu_draw_floats_64) : PER_ISA(iso_cpu_draw_floats_32))(c);
    else
        PER_ISA(iso_cpu_draw_elements)(c);
    if (made != dtype)
        PER_ISA(iso_cpu_convert)(c->words, dtype, c->y, made, c->count);
    if (c->y == own)
        cursor_advance(at, c->count);
    else
        cursor_scatter(at, made == dtype ? c->y : c->words, c->count, dtype_bytes(dtype));
}

static void run_task(void *context, int64_t task)
{
    const job *j = context;
    const iso_draw_plan *plan = j->plan;
    const iso_layout *layout = &plan->base.layout;
    int64_t element = task * TASK_CHUNKS * CHUNK;
    const int64_t end = min_i64(element + (int64_t)TASK_CHUNKS * CHUNK, layout->count);
    cursor at = cursor_at(layout, element);
    chunk c; /* too large to clear */
    c.plan = plan;
    c.wide = iso_is_wide_draw(plan->dist, plan->dtype);
    c.is_run = j->run >> SHORT_ROW_BITS;
    fill_numbers(&c, round_up(min_i64(end - element, CHUNK), 32));
    for (; element < end; element += c.count) {
        c.count = min_i64(end - element, CHUNK);
        if (c.is_run) {
            c.count = min_i64(c.count, j->run - element % j->run);
            c.index = (uint64_t)(plan->base.first + at.x);
            c.state = state_at(j, &c.index);
        }
        if (!c.is_run || ISO_OWNS_POSITION(plan->dist))
            list_sites(j, &at, &c);
        gather_parameters(&c, &at, element);
        write_values(&c, &at);
    }
}

void PER_ISA(iso_cpu_draw)(const iso_draw_plan *plan, iso_rng_state state)
{
    const iso_layout *layout = &plan->base.layout;
    job j = {plan, state, 1, iso_position_bits(plan->dist, plan->dtype)};
    for (int d = 0; d < layout->ndim && layout->dims[d].x == j.run; d++)
        j.run *= layout->dims[d].size;
    iso_parallel(ceil_div(layout->count, (int64_t)TASK_CHUNKS * CHUNK), run_task, &j);
}
