/* philox and tensorflow, for any view, shard or keyed draw. A thread draws one block of one run. */
#include "gpu/kernels/random_block.h"

typedef struct place {
    int64_t y;      /* of the run's first element */
    uint64_t index; /* likewise */
    uint64_t block; /* within the run */
} place;

DEVICE place find(const gpu_strided_random_args &args, uint64_t number)
{
    place at = {0, (uint64_t)args.plan.first, 0};
    for (uint32_t d = 0; d < args.ndim; d++) {
        const iso_dim &dim = args.dims[d];
        const uint64_t outer = d + 1 < args.ndim ? number / (uint64_t)dim.size : 0;
        const uint64_t inner = number - outer * (uint64_t)dim.size;
        at.y += (int64_t)inner * dim.y;
        at.index += inner * (uint64_t)dim.x;
        at.block = d == args.block_dim ? inner : at.block;
        number = outer;
    }
    return at;
}

DEVICE vblock draw_any(const iso_distribution &d, iso_rng_state state)
{
    const philox_words counter = philox_counter(state.position, state.high);
    const philox_words words = philox(counter, state.key);
    switch (ISO_RECIPE(d.formula, d.dtype)) {
#define CASE(X, formula, dtype)                                                                    \
    case ISO_RECIPE(FORMULA_##formula, ISO_##dtype):                                               \
        return draw(FORMULA_##formula, ISO_##dtype, d, state.key, counter, words);
        ISO_PHILOX_RECIPES(CASE, )
    }
    __builtin_unreachable();
}

KERNEL(random_strided, gpu_strided_random_args, 4)
{
    const iso_random_plan &plan = args.plan;
    const iso_distribution &d = plan.distribution;
    const int bytes = dtype_bytes(d.dtype);
    const int values = block_values(d.dtype);
    iso_rng_state found = {};
    if (plan.cell)
        found = starting_state(plan, args.reserved);
    for (uint64_t number = (uint64_t)block_id() * GPU_THREADS + thread_id(); number < args.count;
         number += (uint64_t)args.blocks * GPU_THREADS) {
        place at = find(args, number);
        const iso_rng_state row = plan.cell ? found : state_of_row(&plan.keyed, &at.index);
        const uint64_t block = (values == 2 ? at.index / 2 : at.index / 4) + at.block;
        const vblock b = draw_any(
            d, state_advanced(row, plan.advance.move, block * block_stride(d.formula, d.dtype)));
        const int64_t within = (int64_t)(at.block * values - (at.index & (values - 1)));
        char *y = (char *)plan.layout.y + at.y * bytes;
        if (args.stride == 1 && within >= 0 && within + values <= args.run &&
            ((uintptr_t)(y + within * bytes) & (values * bytes - 1)) == 0)
            store_block(bytes, y + within * bytes, b);
        else
            store_values(bytes, y, within, args.run, args.stride, b);
    }
}
