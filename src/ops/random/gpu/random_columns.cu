/* philox, tensorflow and jax in a wide transposed view, for values of 4 or 8 bytes.
 *
 * A column is a line of consecutive indices that goes across y's memory. A thread takes a piece of
 * one, and its neighbours take the next columns. So a warp's stores lie side by side. */
#include "ops/random/gpu/any_recipe.h"
#include "ops/random/gpu/rng_cell.h"

template <class T>
DEVICE void fill_column(const gpu_column_args &args, iso_rng_state state, uint32_t number)
{
    constexpr uint32_t VALUES = values_of<T>;
    constexpr uint32_t ALL = GPU_COLUMN_BLOCKS * VALUES;
    const iso_random_plan &plan = args.plan;
    T *y = (T *)plan.layout.y;
    auto index = (uint64_t)plan.first;
    uint32_t piece = 0;
    NO_UNROLL
    for (uint32_t axis = 0; number; axis++) {
        const uint32_t digit = take_digit(number, args.digits[axis]);
        piece = axis == args.along ? digit : piece;
        y += digit * plan.layout.dims[axis].y;
        index += digit * plan.layout.dims[axis].x;
    }
    if (!plan.cell)
        state = state_of_row(&plan.keyed, &index);
    state = state_within(&plan, state, index / VALUES * args.stride);

    /* These count values from the start of the piece's first block. */
    const uint32_t skip = index % VALUES;
    const int64_t rest = args.length + skip - (int64_t)v_mul_wide(piece, ALL);
    const uint32_t begin = piece ? 0 : skip;
    const uint32_t end = rest < ALL ? (uint32_t)rest : ALL;
    uint32_t done = 0;
    y -= skip * args.step;
    draw_blocks<T>(plan, args.recipe, state, (int32_t)((end - 1) / VALUES), 1, [&](vblock b) {
        UNROLL
        for (uint32_t i = 0; i < VALUES; i++, done++, y += args.step)
            if (done - begin < end - begin)
                *y = (T)value_of(sizeof(T), b, (int)i);
    });
}

template <class T> DEVICE void fill_columns(const gpu_column_args &args)
{
    const iso_random_plan &plan = args.plan;
    iso_rng_state found = {};
    if (plan.cell)
        found = starting_state(plan, args.reserved, iso_is_jax_move(plan.advance.move));
    NO_UNROLL
    for (uint32_t number = block_id() * GPU_THREADS + thread_id(); number < plan.layout.count;
         number += args.blocks * GPU_THREADS)
        fill_column<T>(args, found, number);
}

KERNEL(random_columns_4, gpu_column_args, 3) { fill_columns<uint32_t>(args); }
KERNEL(random_columns_8, gpu_column_args, 2) { fill_columns<uint64_t>(args); }
