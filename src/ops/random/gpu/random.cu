/* philox, tensorflow and jax, with a kernel for each recipe.
 *
 * A team takes one piece of one run, with a block for each of its threads in each iteration, so
 * finding the piece costs little. A team is a warp, unless runs are short or are not y's fastest
 * axis; then it is one thread. */
#include "ops/random/gpu/integers.h"
#include "ops/random/gpu/rng_cell.h"
#include "ops/random/formulas/jax.h"

KERNEL(rng_change, gpu_rng_change_args, 1)
{
    if (thread_id())
        return;
    const iso_rng_state found = apply(args.cell, args.change, iso_is_jax_move(args.change.move));
    if (args.before)
        *args.before = found;
}

typedef struct place {
    int64_t y;      /* of the run's first element */
    uint64_t index; /* likewise */
    uint64_t piece; /* within the run */
} place;

DEVICE place find(const gpu_random_args &args, uint64_t number)
{
    const iso_random_plan &plan = args.plan;
    if (plan.layout.ndim == 1)
        return {0, (uint64_t)plan.first, number};
    const iso_dim at = iso_layout_offsets(&plan.layout, GPU_RANDOM_PIECE + 1, (int64_t)number);
    return {at.y, (uint64_t)(plan.first + at.x), (uint64_t)at.strides[GPU_RANDOM_PIECE]};
}

DEVICE vblock draw(iso_formula formula, iso_dtype dtype, const iso_distribution &d,
                   iso_rng_state state, uint32_t offset)
{
    const philox_words counter = block_counter(state, block_stride(formula, dtype), offset);
    const jax_keys keys = jax_keys_of(formula, state.key);
    if (IS_JAX(formula))
        return jax_distribute(formula, dtype, &d, &keys, counter);
    return distribute(formula, dtype, &d, state.key, counter, philox(counter, state.key));
}

/* Iterations that are unrolled together. More save instructions, and take longer to build. */
template <iso_formula FORMULA, iso_dtype DTYPE> DEVICE constexpr uint32_t unrolled()
{
    if (FORMULA == FORMULA_tf_truncated || FORMULA == FORMULA_bernoulli ||
        FORMULA == FORMULA_integers)
        return 1;
    if (IS_JAX(FORMULA) || (FORMULA == FORMULA_truncated && DTYPE == ISO_F64))
        return 2;
    if (FORMULA == FORMULA_normal)
        return DTYPE == ISO_F32 ? 16 : 8;
    return FORMULA == FORMULA_bits || FORMULA == FORMULA_uniform ? 8 : 4;
}

/* Stores a thread's blocks without a branch, as if no word tied with p. Tells whether any did. */
DEVICE bool fill_untied(uint32_t digit, iso_rng_state state, char *y, uint32_t lane)
{
    vmask ties = 0;
    UNROLL_LONG
    for (size_t i = 0; i < GPU_RANDOM_ITERATIONS; i++) {
        const vblock b = philox_block(philox(block_counter(state, 1, lane + 32 * i), state.key));
        ties |= bernoulli_ties(digit, b);
        store_block(1, y + 32 * sizeof(uint32_t) * i, bernoulli_untied(digit, b));
    }
    return ties;
}

/* A warp's whole, aligned piece, within which the counter does not carry. */
template <iso_formula FORMULA, iso_dtype DTYPE>
DEVICE void fill_aligned(iso_distribution d, iso_rng_state state, char *y, uint32_t lane,
                         uint32_t iterations)
{
    constexpr uint32_t UNROLLED = unrolled<FORMULA, DTYPE>();
    const size_t block_bytes = (size_t)block_values(DTYPE) * dtype_bytes(DTYPE);
    y += lane * block_bytes;
    if constexpr ((FORMULA == FORMULA_integers || FORMULA == FORMULA_short_integers) &&
                  DTYPE != ISO_U8 && DTYPE != ISO_U16) {
        fill_integers<FORMULA, DTYPE>(d.range, state, (quad *)y, lane);
        return;
    }
    if (FORMULA == FORMULA_bernoulli && !fill_untied(d.p.digit, state, y, lane))
        return;
    if (FORMULA == FORMULA_uniform && DTYPE == ISO_F64)
        d.f64[REAL_UNIT] = 1;
    else if (FORMULA == FORMULA_uniform)
        d.f32[REAL_UNIT] = 1;
    NO_UNROLL
    for (uint32_t done = 0; done < iterations; done += UNROLLED) {
        UNROLL_LONG
        for (uint32_t iteration = 0; iteration < UNROLLED; iteration++, y += 32 * block_bytes)
            store_block(dtype_bytes(DTYPE), y,
                        draw(FORMULA, DTYPE, d, state, lane + 32 * (done + iteration)));
    }
}

/* Any piece. Its first value is element `at` of the run that starts at y, which may be before it.
 */
template <iso_formula FORMULA, iso_dtype DTYPE>
DEVICE void fill_any(const gpu_random_args &args, iso_rng_state state, char *y, int64_t at,
                     uint32_t lane)
{
    const int bytes = dtype_bytes(DTYPE);
    const uint32_t values = block_values(DTYPE);
    const uint32_t stride = block_stride(FORMULA, DTYPE);
    const uint32_t team = args.team;
    const uint32_t all = args.iterations * team * values;
    const uint32_t first = at < 0 ? (uint32_t)-at : 0;
    const uint32_t end =
        args.run - at < all ? (uint32_t)(args.run - at > 0 ? args.run - at : 0) : all;
    const int64_t step = args.stride * bytes * team;
    y += (at + lane) * args.stride * bytes;
    state = state_within(&args.plan, state, (uint64_t)lane * stride);
    NO_UNROLL
    for (uint32_t done = 0; done < end; done += team * values) {
        vblock b = draw(FORMULA, DTYPE, args.plan.distribution, state, 0);
        state = state_within(&args.plan, state, (uint64_t)team * stride);
        if (team > 1)
            b = transposed(bytes, b);
        UNROLL
        for (uint32_t i = 0; i < values; i++, y += step)
            if (done + i * team + lane - first < end - first)
                store_value(bytes, y, value_of(bytes, b, (int)i));
    }
}

template <iso_formula FORMULA, iso_dtype DTYPE> DEVICE void fill(const gpu_random_args &args)
{
    const iso_random_plan &plan = args.plan;
    const uint32_t values = block_values(DTYPE);
    const uint32_t lane = thread_id() & (args.team - 1);
    const uint64_t threads = (uint64_t)plan.layout.count * args.team;
    iso_rng_state found = {};
    if (plan.cell)
        found = starting_state(plan, args.reserved, IS_JAX(FORMULA));
    for (uint64_t thread = (uint64_t)block_id() * GPU_THREADS + thread_id(); thread < threads;
         thread += (uint64_t)args.blocks * GPU_THREADS) {
        place p = find(args, args.team > 1 ? thread / 32 : thread);
        iso_rng_state state = plan.cell ? found : state_of_row(&plan.keyed, &p.index);
        const uint64_t block = p.piece * args.iterations * args.team;
        state =
            state_within(&plan, state, (p.index / values + block) * block_stride(FORMULA, DTYPE));
        const int64_t at = (int64_t)(block * values - p.index % values);
        char *y = (char *)plan.layout.y + p.y * dtype_bytes(DTYPE);
        if (args.aligned && at + (int64_t)values * 32 * args.iterations <= args.run &&
            (uint32_t)state.position <=
                UINT32_MAX - 32 * args.iterations * block_stride(FORMULA, DTYPE))
            fill_aligned<FORMULA, DTYPE>(plan.distribution, state, y + at * dtype_bytes(DTYPE),
                                         lane, args.iterations);
        else
            fill_any<FORMULA, DTYPE>(args, state, y, at, lane);
    }
}

#define DEFINE(X, formula, dtype)                                                                  \
    KERNEL(random_##formula##_##dtype, gpu_random_args, (ISO_##dtype == ISO_F64 ? 2 : 3))          \
    {                                                                                              \
        fill<FORMULA_##formula, ISO_##dtype>(args);                                                \
    }
ISO_BLOCK_RECIPES(DEFINE, )
