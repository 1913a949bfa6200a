/* The running sums of a choice's weights, and the rows of a permutation. */
#include "gpu/kernels/port.h"
#include "ops/random/formulas/shuffle.h"
#include "ops/random/formulas/weights.h"
#include "ops/random/gpu/draw_arguments.h"

/* ---- Weights ---- */

struct combined {
    uint64_t before, all; /* of the earlier threads' values, and of the block's */
};

/* For a whole block: sums, or else maxima. */
DEVICE combined combine(bool sums, uint64_t value)
{
    constexpr uint32_t GROUP = 16;
    SHARED uint64_t values[GPU_THREADS];
    SHARED uint64_t groups[GPU_THREADS / GROUP];
    const auto join = [sums](uint64_t a, uint64_t b) { return sums ? a + b : v_max(a, b); };
    const uint32_t thread = thread_id();
    values[thread] = value;
    barrier();
    combined result = {};
    NO_UNROLL
    for (uint32_t i = thread / GROUP * GROUP; i < thread; i++)
        result.before = join(result.before, values[i]);
    if (thread % GROUP == GROUP - 1)
        groups[thread / GROUP] = join(result.before, value);
    barrier();
    NO_UNROLL
    for (uint32_t i = 0; i < GPU_THREADS / GROUP; i++) {
        result.before = join(result.before, i < thread / GROUP ? groups[i] : 0);
        result.all = join(result.all, groups[i]);
    }
    return result;
}

/* A block takes one tile, and each of its threads a stretch of that. */
KERNEL(sum_weights, gpu_weights_args, 4)
{
    const iso_weights_plan &plan = args.plan;
    const int64_t block = args.first + block_id();
    const uint32_t thread = thread_id();
    if (args.step == WEIGHTS_SHORT) {
        if (block * GPU_THREADS + thread < plan.rows.count)
            sum_row(&plan, block * GPU_THREADS + thread);
        return;
    }
    const int64_t number = block / args.tiles;
    const int64_t tile = block - number * args.tiles;
    const int64_t row = iso_layout_offsets(&plan.rows, 1, number).y;
    const int64_t begin = (tile * GPU_THREADS + thread) * args.share;
    const int64_t end = begin + args.share < plan.length ? begin + args.share : plan.length;
    uint64_t *maxima = plan.tiles + 2 * number * args.tiles;
    uint64_t *totals = maxima + args.tiles;

    uint64_t greatest = 0;
    if (plan.dtype && (args.tiles == 1 || args.step == WEIGHTS_GREATEST))
        greatest = greatest_weight(&plan, row, begin, end);
    else if (plan.dtype && thread < args.tiles)
        greatest = maxima[thread];
    greatest = combine(false, greatest).all;
    if (args.step == WEIGHTS_GREATEST) {
        if (thread == 0)
            maxima[tile] = greatest;
        return;
    }
    const combined sum = combine(true, add_weights(&plan, row, begin, end, greatest, 0, nullptr));
    if (args.step == WEIGHTS_TOTALS) {
        if (thread == 0)
            totals[tile] = sum.all;
        return;
    }
    const uint64_t earlier = tile ? combine(true, thread < tile ? totals[thread] : 0).all : 0;
    add_weights(&plan, row, begin, end, greatest, earlier + sum.before,
                plan.sums + number * plan.length);
}

/* ---- Swaps ----
 *
 * The steps of a shuffle depend on each other, but their result can be traced back for each value
 * alone. For that, each place gets a list of the steps that swap with it, in any order. The list
 * starts in `words` and goes on in `links`. It numbers steps from 1, and 0 ends it.
 *
 * In a long row most lists come out in descending order, which spares walking them. A byte is set
 * for each eight places that have any other list. Those bytes fit the cache where the lists do not.
 */

DEVICE uint8_t &is_unsorted(const iso_shuffle_plan &plan, int64_t element)
{
    return ((uint8_t *)(plan.words + plan.rows * plan.length))[element / 8];
}

DEVICE void link_step(const iso_shuffle_plan &plan, int64_t element)
{
    const int64_t start = element < plan.length ? 0 : element / plan.length * plan.length;
    const auto step = (uint32_t)(element - start);
    const uint32_t place = swap_place(&plan, plan.swaps + start, step);
    if (place == step)
        return;
    const auto next = (uint32_t)atomic_exchange(plan.words + start + place, step + 1);
    plan.links[element] = next;
    if (next > step)
        is_unsorted(plan, start + place) = 1;
}

/* The last step before `step` that swapped with the place. The place is the step's own, or the one
 * that it swaps with. */
DEVICE uint32_t last_swap(const iso_shuffle_plan &plan, int64_t start, uint32_t place,
                          uint32_t step)
{
    if (!is_unsorted(plan, start + place))
        return place == step ? (uint32_t)plan.words[start + place] : plan.links[start + step];
    uint32_t last = 0;
    for (auto other = (uint32_t)plan.words[start + place]; other;
         other = plan.links[start + other - 1])
        last = other <= step ? v_max(last, other) : last;
    return last;
}

/* A step takes the value at its place. The last earlier step that swapped with that place put its
 * own place's value there. If there is no such step, the place still has its first value. */
DEVICE uint32_t traced_value(const iso_shuffle_plan &plan, int64_t element)
{
    const int64_t start = element < plan.length ? 0 : element / plan.length * plan.length;
    auto step = (uint32_t)(element - start);
    for (uint32_t place = swap_place(&plan, plan.swaps + start, step);; place = step) {
        const uint32_t last = last_swap(plan, start, place, step);
        if (!last)
            return place;
        step = last - 1;
    }
}

DEVICE void write_value(const iso_shuffle_plan &plan, int64_t number)
{
    const iso_layout &layout = plan.layout;
    const iso_dim at = iso_layout_offsets(&layout, 2, number);
    const int64_t element = plan.first + at.x;
    const uint32_t value =
        plan.method == ISO_SORT_KEYS ? plan.swaps[element] : traced_value(plan, element);
    if (plan.dtype == ISO_I32)
        ((uint32_t *)layout.y)[at.y] = value;
    else
        ((uint64_t *)layout.y)[at.y] = value;
}

KERNEL(shuffle, gpu_shuffle_args, 5)
{
    const iso_shuffle_plan &plan = args.plan;
    const int64_t thread = (args.first + block_id()) * GPU_THREADS + thread_id();
    if (thread >= args.threads)
        return;
    if (args.step == SHUFFLE_LINK) {
        link_step(plan, thread);
    } else if (args.step == SHUFFLE_WRITE) {
        write_value(plan, args.threads - 1 - thread); /* the last values take longest to trace */
    } else if (args.step == SHUFFLE_SORT) {
        sort_bucket(&plan, *args.reserved, (uint32_t)thread);
    } else {
        /* A bucket's count becomes a running sum, which dealing then counts down. */
        const bool deals = args.step == SHUFFLE_DEAL;
        const uint64_t key = sort_key(&plan, *args.reserved, (uint32_t)thread);
        const uint64_t before =
            atomic_add(plan.buckets + (key >> plan.low_bits), deals ? UINT64_MAX : 1);
        if (deals)
            plan.words[before - 1] = sort_entry(&plan, key, (uint32_t)thread);
    }
}
