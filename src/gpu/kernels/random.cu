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

DEVICE quad draw(iso_distribution_kind kind, const iso_distribution &d, iso_rng_state state,
                 uint64_t block)
{
    const philox_words r = philox(philox_counter(state.position + block, 0), state.key);
    const value_pair a = distribute_f32(kind, &d, r.w[0], r.w[1]);
    const value_pair b = distribute_f32(kind, &d, r.w[2], r.w[3]);
    return {{a.first, a.second, b.first, b.second}};
}

/* For a y without gaps that is aligned to 16 bytes. */
DEVICE void fill_dense(iso_distribution_kind kind, const gpu_random_args &args)
{
    const iso_rng_state state = starting_state(args);
    const iso_distribution &d = args.plan.distribution;
    float *y = (float *)args.plan.layout.y;
    const int64_t count = args.plan.layout.count;
    int64_t start = (int64_t)block_id() * GPU_RANDOM_PIECE;
    for (; start + GPU_RANDOM_PIECE <= count; start += (int64_t)args.blocks * GPU_RANDOM_PIECE) {
        const int64_t first = start / 4 + thread_id();
        UNROLL
        for (int64_t i = 0; i < GPU_RANDOM_PIECE / 4; i += GPU_THREADS)
            store_quad(y + 4 * (first + i), draw(kind, d, state, first + i));
    }
    for (int64_t at = start + 4 * (int64_t)thread_id(); at < count; at += GPU_STRIDED_PIECE) {
        const quad q = draw(kind, d, state, (uint64_t)at / 4);
        UNROLL
        for (int i = 0; i < 4; i++)
            if (at + i < count)
                y[at + i] = q.v[i];
    }
}

KERNEL(uniform_dense, gpu_random_args, 4) { fill_dense(ISO_UNIFORM, args); }
KERNEL(normal_dense, gpu_random_args, 4) { fill_dense(ISO_NORMAL, args); }

/* Values change hands in shared memory, so that neighbouring threads store neighbours. */
KERNEL(random_strided, gpu_random_args, 1)
{
    SHARED quad drawn[GPU_THREADS];
    const iso_rng_state state = starting_state(args);
    const iso_distribution &d = args.plan.distribution;
    const iso_layout &layout = args.plan.layout;
    for (int64_t start = (int64_t)block_id() * GPU_STRIDED_PIECE; start < layout.count;
         start += (int64_t)args.blocks * GPU_STRIDED_PIECE) {
        drawn[thread_id()] = draw(d.kind, d, state, start / 4 + thread_id());
        barrier();
        for (uint32_t i = thread_id(); i < GPU_STRIDED_PIECE && start + i < layout.count; i += GPU_THREADS)
            ((float *)layout.y)[locate(layout, start + i).y] = drawn[i / 4].v[i % 4];
        barrier();
    }
}
