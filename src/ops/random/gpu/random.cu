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
    place at = {0, (uint64_t)args.plan.first, args.ndim == 1 ? number : 0};
    NO_UNROLL
    for (uint32_t d = 0; args.ndim > 1 && d < args.ndim; d++) {
        const iso_dim &dim = args.dims[d];
        const uint64_t outer = d + 1 < args.ndim ? number / (uint64_t)dim.size : 0;
        const uint64_t inner = number - outer * (uint64_t)dim.size;
        at.y += (int64_t)inner * dim.y;
        at.index += inner * (uint64_t)dim.x;
        at.piece = d == args.piece_dim ? inner : at.piece;
        number = outer;
    }
    return at;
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
template <iso_formula FORMULA, iso_dtype DTYPE>
constexpr uint32_t unrolled = FORMULA == FORMULA_tf_truncated                   ? 1
                              : IS_JAX(FORMULA)                                 ? 2
                              : FORMULA == FORMULA_truncated &&DTYPE == ISO_F64 ? 2
                              : FORMULA == FORMULA_normal &&DTYPE == ISO_F32    ? 16
                              : FORMULA == FORMULA_bits || FORMULA == FORMULA_uniform
                                      || FORMULA == FORMULA_normal || FORMULA == FORMULA_bernoulli
                                  ? 8
                                  : 4;

/* A warp's whole, aligned piece, within which the counter does not carry. */
template <iso_formula FORMULA, iso_dtype DTYPE>
DEVICE void fill_aligned(iso_distribution d, iso_rng_state state, char *y, uint32_t lane,
                         uint32_t iterations)
{
    constexpr uint32_t UNROLLED = unrolled<FORMULA, DTYPE>;
    const size_t block_bytes = (size_t)block_values(DTYPE) * dtype_bytes(DTYPE);
    y += lane * block_bytes;
    if constexpr (FORMULA == FORMULA_integers || FORMULA == FORMULA_short_integers) {
        fill_integers<FORMULA, DTYPE>(d.range, state, (quad *)y, lane);
        return;
    }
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
    state = state_advanced(state, args.plan.advance.move, (uint64_t)lane * stride);
    NO_UNROLL
    for (uint32_t done = 0; done < end; done += team * values) {
        vblock b = draw(FORMULA, DTYPE, args.plan.distribution, state, 0);
        state = state_advanced(state, args.plan.advance.move, (uint64_t)team * stride);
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
    iso_rng_state found = {};
    if (plan.cell)
        found = starting_state(plan, args.reserved, IS_JAX(FORMULA));
    for (uint64_t thread = (uint64_t)block_id() * GPU_THREADS + thread_id(); thread < args.threads;
         thread += (uint64_t)args.blocks * GPU_THREADS) {
        place p = find(args, args.team > 1 ? thread / 32 : thread);
        iso_rng_state state = plan.cell ? found : state_of_row(&plan.keyed, &p.index);
        const uint64_t block = p.piece * args.iterations * args.team;
        state = state_advanced(state, plan.advance.move,
                               (p.index / values + block) * block_stride(FORMULA, DTYPE));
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
