/* philox, tensorflow and jax in any view, with a kernel for each size of value.
 *
 * A block of threads takes a box of the output. It draws the box into shared memory along the
 * indices, and then stores it along y's memory. See gpu_box_args. */
#include "ops/random/gpu/any_recipe.h"
#include "ops/random/gpu/rng_cell.h"

struct corner {
    int64_t y, x;
};

DEVICE corner corner_of(const gpu_box_args &args, uint32_t box)
{
    corner at = {0, args.plan.first};
    NO_UNROLL
    for (int d = 0; box; d++) {
        const iso_dim &dim = args.plan.layout.dims[d];
        const int64_t even = (int64_t)v_mul_wide(take_digit(box, args.boxes[d]), args.extents[d]);
        const int64_t start = even < dim.size ? even : dim.size;
        at.y += start * dim.y;
        at.x += start * dim.x;
    }
    return at;
}

struct start {
    int64_t offset;
    uint32_t slot;
    uint32_t mate; /* its number among those that share a line */
};

DEVICE start start_of(const gpu_box_walk &walk, uint32_t number)
{
    start at = {};
    NO_UNROLL
    for (uint32_t d = 0; d < walk.ndim; d++) {
        const gpu_box_axis &axis = walk.axes[d];
        const uint32_t digit = take_digit(number, axis.radix);
        at.offset += digit * axis.stride;
        at.slot += digit * axis.slots;
        at.mate = d == walk.shared ? digit : at.mate;
    }
    return at;
}

/* A thread's part of a line. `first` is the index of the box's first value. */
template <class T>
DEVICE void draw_line(const gpu_box_args &args, iso_rng_state state, start at, int64_t first,
                      T *box)
{
    constexpr uint32_t VALUES = values_of<T>;
    const iso_random_plan &plan = args.plan;
    auto index = (uint64_t)(first + at.offset);
    if (!plan.cell)
        state = state_of_row(&plan.keyed, &index);
    state = state_within(&plan, state, (index / VALUES + at.mate) * args.stride);
    const uint32_t skip = index % VALUES;
    const auto left = (int32_t)((skip + args.draw.length - 1) / VALUES - at.mate);
    T *to = box + at.slot - skip + at.mate * VALUES;
    draw_blocks<T>(plan, args.recipe, state, left, args.draw.mates, [&](vblock b) {
        UNROLL
        for (uint32_t i = 0; i < VALUES; i++)
            to[i] = (T)value_of(sizeof(T), b, (int)i);
        to += args.draw.mates * VALUES;
    });
}

template <class T> DEVICE void store_line(const gpu_box_walk &walk, start at, const T *box, T *y)
{
    const gpu_box_axis &axis = walk.axes[walk.shared];
    const int64_t step = walk.mates * axis.stride;
    const uint32_t slots = walk.mates * axis.slots;
    const T *from = box + at.slot;
    y += at.offset;
    uint32_t done = at.mate;
    NO_UNROLL
    for (; done + 3 * walk.mates < walk.length; done += 4 * walk.mates) {
        T values[4];
        UNROLL
        for (int i = 0; i < 4; i++, from += slots)
            values[i] = *from;
        UNROLL
        for (int i = 0; i < 4; i++, y += step)
            store_global(y, values[i]);
    }
    NO_UNROLL
    for (; done < walk.length; done += walk.mates, from += slots, y += step)
        store_global(y, *from);
}

/* Calls visit(start) for each of the thread's starts. Most walks have only the first. */
template <class Visit> DEVICE void each_start(const gpu_box_walk &walk, start at, Visit visit)
{
    NO_UNROLL
    for (uint32_t number = thread_id(); number < walk.starts;) {
        visit(at);
        number += GPU_THREADS;
        if (number < walk.starts)
            at = start_of(walk, number);
    }
}

template <class T> DEVICE void fill_boxes(const gpu_box_args &args)
{
    SHARED T values[GPU_BOX_BYTES / sizeof(T)];
    T *box = kept_shared(values + GPU_BOX_MARGIN);
    const iso_random_plan &plan = args.plan;
    iso_rng_state found = {};
    if (plan.cell)
        found = starting_state(plan, args.reserved, iso_is_jax_move(plan.advance.move));
    const start to_draw = start_of(args.draw, thread_id());
    const start to_store = start_of(args.store, thread_id());
    NO_UNROLL
    for (uint32_t number = block_id(); number < plan.layout.count; number += args.blocks) {
        const corner first = corner_of(args, number);
        T *y = (T *)plan.layout.y + first.y;
        each_start(args.draw, to_draw, [&](start at) { draw_line(args, found, at, first.x, box); });
        barrier();
        each_start(args.store, to_store, [&](start at) { store_line(args.store, at, box, y); });
        barrier();
    }
}

KERNEL(random_boxes_1, gpu_box_args, 3) { fill_boxes<uint8_t>(args); }
KERNEL(random_boxes_2, gpu_box_args, 3) { fill_boxes<uint16_t>(args); }
KERNEL(random_boxes_4, gpu_box_args, 3) { fill_boxes<uint32_t>(args); }
KERNEL(random_boxes_8, gpu_box_args, 3) { fill_boxes<uint64_t>(args); }
