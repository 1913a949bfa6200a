/* XORWOW. A task takes one tile of engines through the draw, a round at a time. */
#include "cpu/cursor.h"
#include "cpu/kernels/kernel.h"
#include "ops/random/cpu/kernels.h"
#include "cpu/pool.h"
#include "ops/random/formulas/xorwow.h"
#include "ops/random/jump.h"
#include "ops/random/shard.h"

enum { TILE = XORWOW_TILE, ITEM_BYTES = 16 };

/* A tile's engines, close together. */
typedef struct tile {
    xorwow vectors[TILE / LANES];
} tile;

ISO_MATH xorwow choose(vmask mask, xorwow a, xorwow b)
{
    UNROLL
    for (int i = 0; i < XORWOW_WORDS; i++)
        b.x[i] = v_select(mask, a.x[i], b.x[i]);
    b.d = v_select(mask, a.d, b.d);
    return b;
}

static xorwow jumped(const xorwow *s, const iso_jump *jump) { return xorwow_jump(*s, jump); }

static void jump_all(tile *t, const iso_jump *jump)
{
    for (int v = 0; jump && v < TILE / LANES; v++)
        t->vectors[v] = jumped(t->vectors + v, jump);
}

/* The number of each lane's engine, counted from the cursor: its first item in a draw. */
ISO_MATH vu32 first_items(uint32_t first_engine, uint64_t position, uint32_t engines)
{
    return (v_lane_numbers() + first_engine - (uint32_t)position) & (engines - 1);
}

/* Takes `steps` steps with the engines that are among the first `count` from the cursor. */
static void step_some(tile *t, uint32_t first, uint64_t position, uint32_t engines, uint32_t count,
                      int steps)
{
    for (uint32_t v = 0; v < TILE / LANES; v++) {
        xorwow s = t->vectors[v];
        for (int i = 0; i < steps; i++)
            xorwow_next(&s);
        const vu32 item = first_items(first + v * LANES, position, engines);
        t->vectors[v] = choose(v_less(item, count), s, t->vectors[v]);
    }
}

/* Doubles the first engine's copies, first within a vector and then across the tile. */
static void build(tile *t, const iso_xorwow *g, uint32_t first)
{
    const iso_jump_table *table = iso_jump_powers();
    const iso_jump *jump = table->powers + XORWOW_SPACING;
    xorwow *v = t->vectors;
    v[0] = xorwow_seeded(g->head->seeded, g->engines, first, table);
    for (uint32_t bit = 1; bit < LANES; bit *= 2, jump++)
        v[0] = choose(v_equal(v_lane_numbers() & bit, bit), jumped(v, jump), v[0]);
    for (int made = 1; made < TILE / LANES; made *= 2, jump++)
        for (int i = 0; i < made; i++)
            v[made + i] = jumped(v + i, jump);
    step_some(t, first, 0, g->engines, (uint32_t)(g->head->seeded.position % g->engines), 1);
}

static void open_tile(tile *t, const iso_xorwow *g, uint32_t first)
{
    if (!g->head->tiles[first / TILE]) {
        build(t, g, first);
        return;
    }
    for (size_t v = 0; v < TILE / LANES; v++)
        t->vectors[v] = xorwow_load(g->words + first + v * LANES, g->engines);
}

static void close_tile(const tile *t, const iso_xorwow *g, uint32_t first)
{
    for (size_t v = 0; v < TILE / LANES; v++)
        xorwow_store(g->words + first + v * LANES, g->engines, t->vectors[v]);
    g->head->tiles[first / TILE] = true;
}

/* Makes an item with each engine. */
ISO_MATH void make_items(iso_formula formula, iso_dtype dtype, const iso_xorwow_plan *plan, tile *t,
                         void *items)
{
    const bool amd = plan->xorwow.engines == XORWOW_ROCRAND_ENGINES;
    const iso_distribution d = plan->draw.distribution;
    const size_t values = (size_t)item_values(formula);
    for (size_t v = 0; v < TILE / LANES; v++) {
        vu32 w[4] = {0};
        UNROLL
        for (int i = 0; i < item_words(formula, dtype); i++)
            w[i] = xorwow_next(t->vectors + v);
        if (dtype != ISO_F64) {
            const pair_f32 y = xorwow_item_f32(formula, amd, w, d.f32);
            uint32_t *to = (uint32_t *)items + v * LANES * values;
            for (size_t i = 0; i < LANES * values; i++)
                to[i] = v_bits(i % values ? y.second : y.first)[i / values];
            continue;
        }
        UNROLL
        for (size_t odd = 0; odd < 2; odd++) {
            vword wide[4];
            UNROLL
            for (int i = 0; i < 4; i++)
                wide[i] = odd ? v_high((vu64)w[i]) : (vu64)w[i];
            const pair_f64 y = xorwow_item_f64(formula, amd, wide, d.f64);
            double *to = (double *)items + (v * LANES + odd) * values;
            for (size_t lane = 0; lane < LANES / 2; lane++) {
                to[2 * lane * values + values - 1] = y.second[lane];
                to[2 * lane * values] = y.first[lane];
            }
        }
    }
}

static void make_round(const iso_xorwow_plan *plan, tile *t, void *items)
{
    switch (ISO_RECIPE(plan->draw.distribution.formula, plan->draw.distribution.dtype)) {
#define CASE(X, formula, dtype)                                                                    \
    case ISO_RECIPE(FORMULA_##formula, ISO_##dtype):                                               \
        make_items(FORMULA_##formula, ISO_##dtype, plan, t, items);                                \
        break;
        ISO_XORWOW_RECIPES(CASE, )
    }
}

/* Stores those that the output holds of `count` values, from `index` of the whole draw on. */
static void deliver(const iso_random_plan *plan, const char *values, uint64_t index, int64_t count)
{
    const iso_dim inner = plan->layout.dims[0];
    const int64_t size = dtype_bytes(plan->distribution.dtype);
    int64_t left =
        iso_layout_is_dense(&plan->layout)
            ? count
            : iso_elements_before(plan, index + (uint64_t)count) - iso_elements_before(plan, index);
    for (int64_t i = 0, run = 0; left && i < count; i += run) {
        int64_t offset = 0;
        int64_t along = 0;
        run = 1;
        if (!output_holds(plan, index + (uint64_t)i, &offset, &along))
            continue;
        run = inner.x == 1 ? min_i64(count - i, inner.size - along) : 1;
        copy_elements((char *)plan->layout.y + offset * size, inner.y, values + i * size, 1, run,
                      size);
        left -= run;
    }
}

typedef struct job {
    const iso_xorwow_plan *plan;
    uint64_t position;
    const iso_jump *before, *after; /* over the whole rounds that the output does not need */
    int64_t tiles, per_task;        /* counted from the cursor's tile */
} job;

static void draw_tile(const job *j, uint32_t first)
{
    const iso_xorwow_plan *plan = j->plan;
    const iso_distribution *d = &plan->draw.distribution;
    const uint32_t engines = plan->xorwow.engines;
    const uint64_t items = plan->draw.advance.value.position;
    const int64_t values = item_values(d->formula);
    const uint32_t first_item = (first - (uint32_t)j->position) % engines;
    /* The cursor may lie in this tile. The engines from there on make a round's first items. */
    const int64_t ahead = min_i64(TILE, engines - first_item);
    tile t;
    open_tile(&t, &plan->xorwow, first);
    jump_all(&t, j->before);
    for (uint64_t round = plan->first_round; round < plan->end_round; round++) {
        _Alignas(64) char made[TILE * ITEM_BYTES];
        if (round < items / engines) {
            make_round(plan, &t, made);
        } else { /* not every engine has a part in it */
            tile copy = t;
            make_round(plan, &copy, made);
        }
        deliver(&plan->draw, made, (round * engines + first_item) * (uint64_t)values,
                ahead * values);
        deliver(&plan->draw, made + ahead * values * dtype_bytes(d->dtype),
                round * engines * (uint64_t)values, (TILE - ahead) * values);
    }
    jump_all(&t, j->after);
    step_some(&t, first, j->position, engines, (uint32_t)(items % engines),
              item_words(d->formula, d->dtype));
    close_tile(&t, &plan->xorwow, first);
}

static void draw_task(void *context, int64_t task)
{
    const job *j = context;
    for (int64_t i = task * j->per_task; i < min_i64((task + 1) * j->per_task, j->tiles); i++)
        draw_tile(j,
                  (uint32_t)((j->position / TILE + (uint64_t)i) * TILE % j->plan->xorwow.engines));
}

void PER_ISA(iso_cpu_xorwow)(const iso_xorwow_plan *plan, uint64_t position)
{
    const uint32_t engines = plan->xorwow.engines;
    const uint64_t items = plan->draw.advance.value.position;
    const uint64_t words =
        (uint64_t)item_words(plan->draw.distribution.formula, plan->draw.distribution.dtype);
    const uint64_t rest = items / engines > plan->end_round ? items / engines - plan->end_round : 0;
    const iso_jump before = iso_jump_by(plan->first_round * words);
    const iso_jump after = iso_jump_by(rest * words);
    const int64_t reach = items < engines ? (int64_t)(position % TILE + items) : engines;
    job j = {plan,
             position,
             plan->first_round ? &before : NULL,
             rest ? &after : NULL,
             ceil_div(min_i64(reach, engines), TILE),
             ceil_div(TASK_VALUES / TILE / 4, (int64_t)(items / engines) + 1)};
    iso_parallel(ceil_div(j.tiles, j.per_task), draw_task, &j);
}

static void build_task(void *context, int64_t number)
{
    tile t;
    open_tile(&t, context, (uint32_t)number * TILE);
    close_tile(&t, context, (uint32_t)number * TILE);
}

void PER_ISA(iso_cpu_xorwow_build)(const iso_xorwow *generator)
{
    iso_parallel(generator->engines / TILE, build_task, (void *)generator);
}
