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

/* For keyed rows of one value each. */
static void list_rows(const job *j, sites *at, int64_t first, int64_t count, uint64_t index)
{
    const iso_keys *keyed = &j->plan->base.keyed;
    const int64_t row = (int64_t)(index >> keyed->row_bits);
    uint64_t *positions = at->positions.u64 + first;
    copy_elements(at->keys.u64 + first, 1, keyed->keys + row * keyed->key_stride, keyed->key_stride,
                  count, 8);
    if (keyed->positions)
        copy_elements(positions, 1, keyed->positions + row * keyed->position_stride,
                      keyed->position_stride, count, 8);
    else
        memset(positions, 0, (size_t)count * sizeof *positions);
    memset(at->slots.u32 + first, 0, (size_t)count * sizeof *at->slots.u32);
}

static void list_sites(const job *j, cursor c, chunk *to)
{
    const iso_random_plan *base = &j->plan->base;
    const int64_t step = base->layout.dims[0].x;
    const int bits = j->position_bits;
    const bool crosses_rows = !base->cell && step >> base->keyed.row_bits;
    sites *at = &to->sites;
    at->one_key = base->cell || to->is_run;
    at->last_slot = crosses_rows ? 0 : (1U << bits) - 1;
    for (int64_t done = 0, count = 0; done < to->count; done += count) {
        count = cursor_run(&c, to->count - done);
        uint64_t index = (uint64_t)(base->first + c.x);
        if (crosses_rows) {
            list_rows(j, at, done, count, index);
        } else {
            const iso_rng_state state = state_at(j, &index);
            for (int64_t i = done; i < done + count; i++, index += (uint64_t)step) {
                at->keys.u64[i] = state.key;
                at->positions.u64[i] = state.position + (index >> bits);
                at->slots.u32[i] = (uint32_t)index & at->last_slot;
            }
        }
        cursor_advance(&c, count);
    }
}

/* ---- Parameters ---- */

/* The dtype that a formula takes parameter k in. */
static iso_dtype taken_dtype(const iso_draw_plan *plan, int k)
{
    const iso_dist dist = plan->dist;
    if (iso_takes_integer(dist, k))
        return ISO_I64;
    const bool is_exact = dist == ISO_DIST_UNIFORM || dist == ISO_DIST_TRUNCATED_NORMAL;
    return iso_is_float(plan->dtype) && !is_exact ? iso_working_dtype(plan->dtype) : ISO_F64;
}

static void fill_numbers(chunk *c, int64_t count)
{
    for (int k = 0; k < DRAW_PARAMETERS; k++) {
        const iso_parameter *p = c->plan->parameters + k;
        const iso_dtype dtype = taken_dtype(c->plan, k);
        const uint64_t bits = p->dtype && !p->is_array ? converted(dtype, p->dtype, p->bits) : 0;
        for (int64_t i = 0; dtype == ISO_F32 && i < count; i++)
            c->parameters[k].u32[i] = (uint32_t)bits;
        for (int64_t i = 0; dtype != ISO_F32 && i < count; i++)
            c->parameters[k].u64[i] = bits;
    }
}

static void gather(chunk *c, int k, const cursor *from, int operand)
{
    const iso_dtype given = c->plan->parameters[k].dtype;
    const iso_dtype taken = taken_dtype(c->plan, k);
    if (!c->plan->parameters[k].is_array)
        return;
    cursor_gather(*from, operand, given == taken ? c->parameters + k : &c->values, c->count,
                  dtype_bytes(given));
    if (given != taken)
        PER_ISA(iso_cpu_convert)(c->parameters + k, taken, &c->values, given, c->count);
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

/* Gives the dtype that it leaves them in. */
static iso_dtype make_values(chunk *c)
{
    const iso_draw_plan *plan = c->plan;
    const iso_dist dist = plan->dist;
    const bool is_float = iso_is_float(plan->dtype);
    if ((is_float && dist != ISO_DIST_TRUNCATED_NORMAL) || ISO_OWNS_POSITION(dist))
        (c->wide ? PER_ISA(iso_cpu_draw_floats_64) : PER_ISA(iso_cpu_draw_floats_32))(c);
    else
        PER_ISA(iso_cpu_draw_elements)(c);
    const bool is_mask =
        dist ? dist == ISO_DIST_BERNOULLI : plan->base.distribution.formula == FORMULA_bernoulli;
    if (is_float)
        return iso_working_dtype(plan->dtype);
    return is_mask || dist == ISO_DIST_PERMUTATION || dtype_bytes(plan->dtype) == 8 ? plan->dtype
                                                                                    : ISO_U64;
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
    fill_numbers(&c, round_up(min_i64(end - element, CHUNK), 16));
    for (; element < end; element += c.count) {
        c.count = min_i64(end - element, CHUNK);
        if (c.is_run) {
            c.count = min_i64(c.count, j->run - element % j->run);
            c.index = (uint64_t)(plan->base.first + at.x);
            c.state = state_at(j, &c.index);
        }
        if (!c.is_run || ISO_OWNS_POSITION(plan->dist))
            list_sites(j, at, &c);
        gather_parameters(&c, &at, element);
        const iso_dtype made = make_values(&c);
        if (made != plan->dtype)
            PER_ISA(iso_cpu_convert)(c.words, plan->dtype, &c.values, made, c.count);
        cursor_scatter(&at, made == plan->dtype ? &c.values : c.words, c.count,
                       dtype_bytes(plan->dtype));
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
