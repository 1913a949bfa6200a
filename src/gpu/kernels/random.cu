/* philox and tensorflow, with a kernel for each recipe.
 *
 * A team takes one piece of one run, with a block for each of its threads in each turn, so
 * finding the piece costs little. A team is a warp, unless runs are short or are not y's fastest
 * axis; then it is one thread. */
#include "gpu/kernels/random_store.h"
#include "gpu/kernels/rng_cell.h"
#include "math/distributions.h"

KERNEL(rng_change, gpu_rng_change_args, 1)
{
    if (thread_id())
        return;
    const iso_rng_state found = apply(args.cell, args.change);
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

/* Gives a bit for each word of the values that this try rejects. */
DEVICE uint32_t try_integers(iso_formula formula, iso_dtype dtype, const iso_range &range,
                             philox_words words, vblock &values)
{
    if (dtype == ISO_U64) {
        const wide_products p = try_u64(&range, formula == FORMULA_short_integers, words);
        values = v_block_of_wide(p.high[0], p.high[1]);
        return (p.low[0] < range.limit ? 3 : 0) | (p.low[1] < range.limit ? 12 : 0);
    }
    const products p = try_u32(&range, words);
    values = p.high;
    uint32_t rejected = 0;
    UNROLL
    for (int i = 0; i < 4; i++)
        rejected |= p.low.v[i] < (uint32_t)range.limit ? 1U << i : 0;
    return rejected;
}

/* A cheaper test, which may also doubt a try that is good. */
DEVICE bool doubtful(iso_formula formula, iso_dtype dtype, const iso_range &range,
                     philox_words words, vblock &values)
{
    if (dtype == ISO_U64) {
        const wide_products p = try_u64(&range, formula == FORMULA_short_integers, words);
        values = v_block_of_wide(p.high[0], p.high[1]);
        return v_min_u32(v_high(p.low[0]), v_high(p.low[1])) <= v_high(range.limit);
    }
    const products p = try_u32(&range, words);
    values = p.high;
    return v_min_u32(v_min_u32(p.low.v[0], p.low.v[1]), v_min_u32(p.low.v[2], p.low.v[3])) <
           (uint32_t)range.limit;
}

/* Stores every first try without a branch, and then draws the doubtful blocks again; or all, if
 * many would be. There each thread goes at its own pace, so none waits while another retries. */
template <iso_formula FORMULA, iso_dtype DTYPE>
DEVICE void fill_integers(const iso_range &range, iso_rng_state state, char *y, uint32_t lane)
{
    uint32_t pending = (1U << GPU_RANDOM_TURNS) - 1;
    vblock b = {};
    const bool seldom = range.limit >> (8 * dtype_bytes(DTYPE) - 4) == 0;
    if (seldom) {
        pending = 0;
        UNROLL
        for (uint32_t turn = 0; turn < GPU_RANDOM_TURNS; turn++) {
            const philox_words words = philox(block_counter(state, 1, lane + 32 * turn), state.key);
            pending |= doubtful(FORMULA, DTYPE, range, words, b) ? 1U << turn : 0;
            store_block(dtype_bytes(DTYPE), y + (lane + (size_t)32 * turn) * sizeof b, b);
        }
    }
    NO_UNROLL
    for (uint32_t missing = 15; pending;) {
        const uint32_t turn = (uint32_t)count_trailing_zeros(pending);
        /* Threads drift apart, so with all to draw, each takes blocks that share sectors. */
        const uint32_t block = seldom ? lane + 32 * turn : lane * GPU_RANDOM_TURNS + turn;
        const philox_words words = philox(block_counter(state, 1, block), state.key);
        vblock next;
        const uint32_t rejected = try_integers(FORMULA, DTYPE, range, words, next);
        UNROLL
        for (int i = 0; i < 4; i++)
            b.v[i] = missing >> i & 1 ? next.v[i] : b.v[i];
        missing &= rejected;
        state.high = missing ? (uint32_t)state.high + 1 : 0;
        if (!missing) {
            ((quad *)y)[block] = quad_of(b);
            pending &= pending - 1;
            missing = 15;
        }
    }
}

DEVICE vblock draw(iso_formula formula, iso_dtype dtype, const iso_distribution &d,
                   iso_rng_state state, uint32_t offset)
{
    const philox_words counter = block_counter(state, block_stride(formula, dtype), offset);
    return distribute(formula, dtype, &d, state.key, counter, philox(counter, state.key));
}

/* Turns in one pass of the loop. More save instructions, and take longer to build. */
template <iso_formula FORMULA, iso_dtype DTYPE>
constexpr uint32_t unrolled = FORMULA == FORMULA_tf_truncated                             ? 1
                              : FORMULA == FORMULA_truncated &&DTYPE == ISO_F64           ? 2
                              : FORMULA == FORMULA_normal &&DTYPE == ISO_F32              ? 16
                              : FORMULA <= FORMULA_normal || FORMULA == FORMULA_bernoulli ? 8
                                                                                          : 4;

/* A warp's whole, aligned piece, within which the counter does not carry. */
template <iso_formula FORMULA, iso_dtype DTYPE>
DEVICE void fill_plain(iso_distribution d, iso_rng_state state, char *y, uint32_t lane,
                       uint32_t turns)
{
    constexpr uint32_t UNROLLED = unrolled<FORMULA, DTYPE>;
    const size_t block_bytes = (size_t)block_values(DTYPE) * dtype_bytes(DTYPE);
    if constexpr (FORMULA == FORMULA_integers || FORMULA == FORMULA_short_integers) {
        fill_integers<FORMULA, DTYPE>(d.range, state, y, lane);
        return;
    }
    y += lane * block_bytes;
    if (FORMULA == FORMULA_uniform && DTYPE == ISO_F64)
        d.f64[REAL_UNIT] = 1;
    else if (FORMULA == FORMULA_uniform)
        d.f32[REAL_UNIT] = 1;
    NO_UNROLL
    for (uint32_t done = 0; done < turns; done += UNROLLED) {
        UNROLL
        for (uint32_t turn = 0; turn < UNROLLED; turn++, y += 32 * block_bytes)
            store_block(dtype_bytes(DTYPE), y,
                        draw(FORMULA, DTYPE, d, state, lane + 32 * (done + turn)));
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
    const uint32_t all = args.turns * team * values;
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
            b = dealt(bytes, b);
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
        found = starting_state(plan, args.reserved);
    for (uint64_t thread = (uint64_t)block_id() * GPU_THREADS + thread_id(); thread < args.threads;
         thread += (uint64_t)args.blocks * GPU_THREADS) {
        place p = find(args, args.team > 1 ? thread / 32 : thread);
        iso_rng_state state = plan.cell ? found : state_of_row(&plan.keyed, &p.index);
        const uint64_t block = p.piece * args.turns * args.team;
        state = state_advanced(state, plan.advance.move,
                               (p.index / values + block) * block_stride(FORMULA, DTYPE));
        const int64_t at = (int64_t)(block * values - p.index % values);
        char *y = (char *)plan.layout.y + p.y * dtype_bytes(DTYPE);
        if (args.plain && at + (int64_t)values * 32 * args.turns <= args.run &&
            (uint32_t)state.position <= UINT32_MAX - 32 * args.turns)
            fill_plain<FORMULA, DTYPE>(plan.distribution, state, y + at * dtype_bytes(DTYPE), lane,
                                       args.turns);
        else
            fill_any<FORMULA, DTYPE>(args, state, y, at, lane);
    }
}

#define DEFINE(X, formula, dtype)                                                                  \
    KERNEL(random_##formula##_##dtype, gpu_random_args, (ISO_##dtype == ISO_F64 ? 2 : 3))          \
    {                                                                                              \
        fill<FORMULA_##formula, ISO_##dtype>(args);                                                \
    }
ISO_PHILOX_RECIPES(DEFINE, )
