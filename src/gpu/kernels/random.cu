#include "gpu/kernels/locate.h"
#include "math/distributions.h"
#include "math/philox.h"

/* Atomic, because other streams may be drawing from the same generator. */
DEVICE iso_rng_state advance(iso_rng_state *state, uint64_t blocks)
{
    return {atomic_read(&state->key), atomic_add(&state->position, blocks)};
}

KERNEL(rng_change, gpu_rng_change_args, 1)
{
    if (thread_id())
        return;
    const iso_rng_change change = args.change;
    const iso_rng_state found = advance(args.state, change.replace ? 0 : change.value.position);
    if (change.replace) {
        atomic_write(&args.state->key, change.value.key);
        atomic_write(&args.state->position, change.value.position);
    }
    if (args.before)
        *args.before = found;
}

DEVICE iso_rng_state starting_state(const gpu_random_args &args)
{
    if (args.reserved)
        return *args.reserved;
    SHARED iso_rng_state found;
    if (thread_id() == 0)
        found = advance(args.plan.state, args.plan.blocks);
    barrier();
    return found;
}

DEVICE quad draw(iso_distribution_kind kind, const iso_distribution &d, uint64_t key,
                 uint64_t position)
{
    const philox_words r = philox(philox_counter(position, 0), key);
    const value_pair a = distribute_f32(kind, &d, r.w[0], r.w[1]);
    const value_pair b = distribute_f32(kind, &d, r.w[2], r.w[3]);
    return {{a.first, a.second, b.first, b.second}};
}

/* For one run of a y without gaps, which starts a block and 16 aligned bytes. d.unit is 1. */
template <int PIECE> DEVICE void fill_dense(iso_distribution_kind kind, const gpu_random_args &args)
{
    iso_rng_state state = starting_state(args);
    state.position += (uint64_t)args.plan.first / 4;
    iso_distribution d = args.plan.distribution;
    d.unit = 1;
    float *y = (float *)args.plan.layout.y;
    const int64_t count = args.plan.layout.count;
    for (int64_t start = (int64_t)block_id() * PIECE; start < count;
         start += (int64_t)args.blocks * PIECE) {
        const int64_t end = start + PIECE;
        const int64_t first = start + 4 * (int64_t)thread_id();
        const uint64_t position = state.position + (uint64_t)first / 4;
        /* Without a carry into the counter's second word, the blocks share a multiply. */
        if (end <= count && (uint32_t)position <= UINT32_MAX - PIECE / 4) {
            UNROLL
            for (uint32_t i = 0; i < PIECE / 4; i += GPU_THREADS)
                store_quad(
                    y + first + 4 * (size_t)i,
                    draw(kind, d, state.key, position >> 32 << 32 | ((uint32_t)position + i)));
            continue;
        }
        for (int64_t at = first; at < count && at < end; at += GPU_STRIDED_PIECE) {
            const quad q = draw(kind, d, state.key, state.position + (uint64_t)at / 4);
            UNROLL
            for (int i = 0; i < 4; i++)
                if (at + i < count)
                    y[at + i] = q.v[i];
        }
    }
}

KERNEL(uniform_dense, gpu_random_args, 4) { fill_dense<GPU_UNIFORM_PIECE>(ISO_UNIFORM, args); }
KERNEL(normal_dense, gpu_random_args, 4) { fill_dense<GPU_NORMAL_PIECE>(ISO_NORMAL, args); }

/* A thread draws one of the blocks that a run may touch. The values then change hands
 * in shared memory, so that neighbouring threads store neighbours. */
KERNEL(random_strided, gpu_random_args, 1)
{
    SHARED quad drawn[GPU_THREADS];
    SHARED int64_t run_start[GPU_THREADS]; /* the run's first element */
    SHARED int64_t within[GPU_THREADS];    /* the block's first value, counted from there */
    const iso_rng_state state = starting_state(args);
    const iso_random_plan &plan = args.plan;
    for (uint64_t start = (uint64_t)block_id() * GPU_THREADS; start < args.draws;
         start += (uint64_t)args.blocks * GPU_THREADS) {
        const uint64_t item = start + thread_id();
        within[thread_id()] = plan.run;
        if (item < args.draws) {
            const uint64_t element = item / args.per_run * plan.run;
            const uint64_t block = item % args.per_run;
            const uint64_t index = plan.first + locate(plan.layout, element).x;
            drawn[thread_id()] = draw(plan.distribution.kind, plan.distribution, state.key,
                                      state.position + index / 4 + block);
            run_start[thread_id()] = (int64_t)element;
            within[thread_id()] = (int64_t)(4 * block - index % 4);
        }
        barrier();
        for (uint32_t i = thread_id(); i < GPU_STRIDED_PIECE; i += GPU_THREADS) {
            const int64_t at = within[i / 4] + i % 4;
            if (at >= 0 && at < plan.run)
                ((float *)plan.layout.y)[locate(plan.layout, run_start[i / 4] + at).y] =
                    drawn[i / 4].v[i % 4];
        }
        barrier();
    }
}
