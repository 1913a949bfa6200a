/* XORWOW. A block takes one tile of engines, under that tile's lock, so that draws on other streams
 * never get the same words. cuRAND has too few engines to fill a card: there, each warp takes a
 * segment of the rounds, and jumps to it. */
#include "ops/random/gpu/rng_cell.h"
#include "ops/random/formulas/xorwow.h"

/* The first thread finds the tile's first engine. Each jump then doubles the engines. */
KERNEL(xorwow_seed, gpu_xorwow_seed_args, 1)
{
    SHARED uint32_t made[(XORWOW_WORDS + 1) * GPU_THREADS];
    const iso_xorwow &g = args.xorwow;
    const uint32_t tile = XORWOW_GPU_TILE(g.engines);
    const uint32_t t = thread_id();
    const iso_rng_state *shared = &args.cell->state;
    SHARED iso_rng_state state;
    xorwow s = {};
    if (t == 0) {
        state = {atomic_read(&shared->position), atomic_read(&shared->key), 0};
        s = xorwow_seeded(state, g.engines, block_id() * tile, &args.table);
        xorwow_store(made, GPU_THREADS, s);
        lock(g.head->tiles + block_id());
    }
    const iso_jump *jump = args.table.powers + XORWOW_SPACING;
    for (uint32_t count = 1; count < tile; count *= 2, jump++) {
        barrier();
        if (t >= count && t < 2 * count) {
            s = xorwow_jump(xorwow_load(made + t - count, GPU_THREADS), jump);
            xorwow_store(made + t, GPU_THREADS, s);
        }
    }
    const uint32_t engine = block_id() * tile + t;
    if (engine < (state.position & (g.engines - 1)))
        xorwow_next(&s);
    if (t < tile)
        xorwow_store(g.words + engine, g.engines, s);
    barrier();
    if (t == 0)
        unlock(g.head->tiles + block_id());
}

template <class Real, int VALUES> struct alignas(sizeof(Real) * VALUES) item {
    Real values[VALUES];
};

template <iso_formula FORMULA, iso_dtype DTYPE, class Item>
DEVICE Item make_item(xorwow &s, bool amd, const iso_distribution &d)
{
    uint32_t w[4] = {};
    UNROLL
    for (int i = 0; i < item_words(FORMULA, DTYPE); i++)
        w[i] = xorwow_next(&s);
    Item made;
    if constexpr (DTYPE == ISO_F64) {
        const pair_f64 y = xorwow_item_f64(FORMULA, amd, w, d.f64);
        made.values[item_values(FORMULA) - 1] = y.second;
        made.values[0] = y.first;
    } else {
        const pair_f32 y = xorwow_item_f32(FORMULA, amd, w, d.f32);
        made.values[item_values(FORMULA) - 1] = y.second;
        made.values[0] = y.first;
    }
    return made;
}

/* Makes an engine's items from number `j` on, up to `end`. */
template <iso_formula FORMULA, iso_dtype DTYPE, class Real, uint32_t ENGINES>
DEVICE void make_items(const gpu_xorwow_args &args, xorwow &s, uint64_t j, uint64_t end)
{
    constexpr int VALUES = FORMULA == FORMULA_normal ? 2 : 1;
    using Item = item<Real, VALUES>;
    const iso_random_plan &plan = args.plan.draw;
    const bool amd = ENGINES == XORWOW_ROCRAND_ENGINES;
    Real *y = (Real *)plan.layout.y;
    const uint64_t dense_end = end < args.dense_end ? end : args.dense_end;
    while (j < end) {
        if (j >= args.dense_first && j + (uint64_t)(XORWOW_WORDS - 1) * ENGINES < dense_end) {
            /* Five steps bring the words back to the registers that they began in. */
            uint64_t iterations = ((dense_end - j - 1) / ENGINES + 1) / XORWOW_WORDS;
            Item *to = (Item *)(y + (j * VALUES - plan.first));
            j += iterations * XORWOW_WORDS * ENGINES;
            NO_UNROLL
            for (; iterations; iterations--) {
                UNROLL_LONG
                for (int i = 0; i < XORWOW_WORDS; i++, to += ENGINES)
                    *to = make_item<FORMULA, DTYPE, Item>(s, amd, plan.distribution);
            }
            continue;
        }
        const Item made = make_item<FORMULA, DTYPE, Item>(s, amd, plan.distribution);
        UNROLL
        for (int i = 0; i < VALUES; i++) {
            int64_t offset = 0;
            int64_t along = 0;
            if (output_holds(&plan, j * VALUES + i, &offset, &along))
                y[offset] = made.values[i];
        }
        j += ENGINES;
    }
}

template <iso_formula FORMULA, iso_dtype DTYPE, class Real, uint32_t ENGINES>
DEVICE void draw(const gpu_xorwow_args &args)
{
    const iso_xorwow_plan &plan = args.plan;
    const uint32_t tile = XORWOW_GPU_TILE(ENGINES);
    const uint64_t items = plan.draw.advance.value.position;
    const uint32_t cursor = (uint32_t)args.reserved->position % ENGINES;
    const uint32_t number = (cursor / tile + block_id()) % (ENGINES / tile);
    const uint32_t engine = number * tile + thread_id() % tile;
    const uint32_t segment = thread_id() / tile;
    const uint32_t first_item = (engine - cursor) % ENGINES;
    if (thread_id() == 0)
        lock(plan.xorwow.head->tiles + number);
    barrier();
    xorwow s = xorwow_load(plan.xorwow.words + engine, ENGINES);
    barrier();
    if (segment < args.segments) {
        const bool last = segment + 1 == args.segments;
        const uint64_t begin = plan.first_round + segment * args.segment_rounds;
        const uint64_t end = (last ? plan.end_round : begin + args.segment_rounds) * ENGINES;
        if (begin)
            s = xorwow_jump(s, args.starts + segment);
        make_items<FORMULA, DTYPE, Real, ENGINES>(args, s, begin * ENGINES + first_item,
                                                  end < items ? end : items);
        if (last) {
            if (plan.end_round < items / ENGINES)
                s = xorwow_jump(s, &args.rest);
            if (plan.end_round <= items / ENGINES && first_item < items % ENGINES)
                for (int i = 0; i < item_words(FORMULA, DTYPE); i++)
                    xorwow_next(&s);
            xorwow_store(plan.xorwow.words + engine, ENGINES, s);
        }
    }
    barrier();
    if (thread_id() == 0)
        unlock(plan.xorwow.head->tiles + number);
}

using value_U32 = float;
using value_F32 = float;
using value_F64 = double;

#define DEFINE(X, formula, dtype)                                                                  \
    KERNEL(xorwow_##formula##_##dtype, gpu_xorwow_args, 4)                                         \
    {                                                                                              \
        if (args.plan.xorwow.engines == XORWOW_CURAND_ENGINES)                                     \
            draw<FORMULA_##formula, ISO_##dtype, value_##dtype, XORWOW_CURAND_ENGINES>(args);      \
        else                                                                                       \
            draw<FORMULA_##formula, ISO_##dtype, value_##dtype, XORWOW_ROCRAND_ENGINES>(args);     \
    }
ISO_XORWOW_RECIPES(DEFINE, )
