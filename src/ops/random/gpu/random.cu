/* philox, tensorflow and jax in long runs, with a kernel for each recipe.
 *
 * A warp takes one piece of one run, a batch of blocks at a time. Blocks that are aligned in y go
 * straight there. Any others pass through shared memory, and are stored a value at a time. */
#include "ops/random/gpu/integers.h"
#include "ops/random/gpu/rng_cell.h"

KERNEL(rng_change, gpu_rng_change_args, 1)
{
    if (thread_id())
        return;
    const iso_rng_state found = apply(args.cell, args.change, iso_is_jax_move(args.change.move));
    if (args.before)
        *args.before = found;
}

/* Gives a bit for each of the thread's blocks that may need a retry. */
template <iso_formula FORMULA, iso_dtype DTYPE, bool NARROW = false>
DEVICE uint32_t draw_batch(const iso_distribution &d, const round_keys &keys, batch b)
{
    if constexpr (FORMULA == FORMULA_short_integers && !NARROW)
        if (d.range.span >> NARROW_BITS == 0)
            return draw_batch<FORMULA, DTYPE, true>(d, keys, b);
    constexpr uint32_t GROUP = group_size<FORMULA, unsigned_of<bytes_of<DTYPE>>>();
    const uint32_t stride = block_stride(FORMULA, DTYPE);
    uint64_t product = first_product(v_low(b.state.position) + b.lane * stride);
    uint32_t doubts = 0;
    uint32_t done = 0;
    NO_UNROLL
    do {
        uint32_t group_doubts = 0;
        UNROLL_LONG
        for (uint32_t i = 0; i < GROUP; i++, product += first_product(32 * stride)) {
            const philox_words counter = block_counter(b.state, stride, b.lane + done + 32 * i);
            const philox_words words = philox_with(keys, product);
            bool is_doubtful = false;
            put_block<bytes_of<DTYPE>>(
                b, i,
                first_try<FORMULA, DTYPE, NARROW>(d, b.state.key, counter, words, is_doubtful));
            group_doubts |= is_doubtful ? 1U << i : 0;
        }
        pass_blocks<bytes_of<DTYPE>>(b, GROUP);
        if (may_retry<FORMULA>)
            doubts |= group_doubts << done / 32;
        done += 32 * GROUP;
    } while (done < b.count);
    return doubts;
}

/* Stores values `begin` to `end` of a batch. Each of the warp's stores is aligned as a whole. */
template <int ALL, class T>
DEVICE void store_waiting(T *y, const T *waiting, uint32_t begin, uint32_t end, uint32_t lane)
{
    const int at = (int)lane - (int)((uintptr_t)y / sizeof(T) % 32);
    y += at;
    waiting += at;
    warp_barrier();
    if (end == ALL) {
        UNROLL_LONG
        for (int i = 0; i <= ALL; i += 32) {
            if (i < 64 ? at + i >= (int)begin : i < ALL || at < 0)
                store_global(y + i, waiting[i]);
            if (i % 256 == 0 && i % ALL) /* or else nvcc would hold all of them in registers */
                warp_barrier();
        }
    } else {
        NO_UNROLL
        for (int i = 0; at + i < (int)end; i += 32)
            if (at + i >= (int)begin)
                store_global(y + i, waiting[i]);
    }
    warp_barrier();
}

/* Draws the thread's doubtful blocks again, with their retries. */
template <iso_formula FORMULA, iso_dtype DTYPE, class T>
DEVICE void mend(const iso_distribution &d, const round_keys &keys, const batch &b, T *y,
                 uint32_t begin, uint32_t end, uint32_t doubts)
{
    NO_UNROLL
    for (; doubts; doubts &= doubts - 1) {
        const uint32_t block = 32 * count_trailing_zeros(doubts) + b.lane;
        const vblock values = values_at<FORMULA, DTYPE>(d, keys, b.state, block);
        const uint32_t at = block * values_of<T>;
        if (b.is_direct) {
            store_block(sizeof(T), (char *)(y + at), values);
            continue;
        }
        UNROLL
        for (uint32_t i = 0; i < values_of<T>; i++)
            if (at + i >= begin && at + i < end)
                y[at + i] = (T)value_of(sizeof(T), values, (int)i);
    }
}

template <class T, bool RETRIED> DEVICE pack<T, values_of<T>> *warps_memory()
{
    if constexpr (RETRIED) {
        SHARED_POOL(retried_batch<T>, pool, GPU_THREADS / 32);
        static_assert(GPU_THREADS / 32 * sizeof *pool <= GPU_RETRIED_BYTES);
        return pool[thread_id() / 32].blocks;
    } else {
        SHARED pack<T, values_of<T>> pool[GPU_THREADS / 32][GPU_BATCH_BLOCKS];
        return pool[thread_id() / 32];
    }
}

/* Values `begin` to `end`, counted from the start of the state's block, which would lie at y. The
 * counter's lowest word does not carry within them. */
template <iso_formula FORMULA, iso_dtype DTYPE, bool RETRIED, class T>
DEVICE void fill_stretch(const iso_distribution &d, iso_rng_state state, T *y, uint32_t begin,
                         uint32_t end)
{
    constexpr uint32_t VALUES = values_of<T>;
    constexpr uint32_t ALL = (RETRIED ? RETRIED_BLOCKS : uint32_t{GPU_BATCH_BLOCKS}) * VALUES;
    constexpr uint32_t GROUP = 32 * group_size<FORMULA, T>() * VALUES;
    /* `doubts` has a bit for each of a thread's blocks. */
    constexpr uint32_t MOST_DIRECT = RETRIED ? ALL : may_retry<FORMULA> ? 32 * 32 * VALUES : ~0U;
    pack<T, VALUES> *waiting = kept_shared(warps_memory<T, RETRIED>());
    const uint32_t lane = kept(thread_id() % 32);
    const round_keys keys = round_keys_of(state);
    const bool is_aligned = (uintptr_t)y % sizeof *waiting == 0;
    NO_UNROLL
    do {
        const bool is_direct = is_aligned && !begin && end >= GROUP;
        const uint32_t some =
            is_direct ? v_min_u32(end / GROUP * GROUP, MOST_DIRECT) : v_min_u32(end, ALL);
        const batch b = {state,     (some + VALUES - 1) / VALUES, lane,
                         is_direct, (char *)(y + lane * VALUES),  (char *)(waiting + lane)};
        uint32_t doubts = 0;
        if constexpr (RETRIED)
            draw_retried(d.range, keys, b, *(retried_batch<T> *)waiting);
        else
            doubts = draw_batch<FORMULA, DTYPE>(d, keys, b);
        if (!is_direct)
            store_waiting<ALL>(y, waiting->v, begin, some, lane);
        if constexpr (may_retry<FORMULA> && !RETRIED)
            mend<FORMULA, DTYPE>(d, keys, b, y, begin, some, doubts);
        state.position = v_wide(v_low(state.position) + b.count * block_stride(FORMULA, DTYPE),
                                v_high(state.position));
        y += some;
        end -= some;
        begin = 0;
    } while (end);
}

template <iso_formula FORMULA, iso_dtype DTYPE, bool RETRIED>
DEVICE void fill_piece(const gpu_random_args &args, iso_rng_state state, uint32_t piece)
{
    using T = unsigned_of<bytes_of<DTYPE>>;
    constexpr uint32_t VALUES = values_of<T>;
    const uint32_t stride = block_stride(FORMULA, DTYPE);
    const iso_random_plan &plan = args.plan;
    iso_distribution d = plan.distribution;
    if (FORMULA == FORMULA_uniform && DTYPE == ISO_F64) /* a tiny range goes by boxes */
        d.f64[REAL_UNIT] = 1;
    else if (FORMULA == FORMULA_uniform)
        d.f32[REAL_UNIT] = 1;

    T *y = (T *)plan.layout.y;
    auto index = (uint64_t)plan.first;
    NO_UNROLL
    for (uint32_t run = piece < args.digits[0].size ? 0 : piece, axis = 0; run; axis++) {
        const uint32_t digit = take_digit(run, args.digits[axis]);
        piece = axis ? piece : digit;
        y += digit * plan.layout.dims[axis].y;
        index += digit * plan.layout.dims[axis].x;
    }
    if (!plan.cell)
        state = state_of_row(&plan.keyed, &index);
    const uint64_t block = v_mul_wide(piece, args.piece);
    const auto first = (int64_t)(block * VALUES - index % VALUES);
    state = state_within(&plan, state, (index / VALUES + block) * stride);
    y += first;
    uint32_t begin = piece ? 0 : index % VALUES;
    uint32_t left =
        piece + 1 < args.digits[0].size ? args.piece * VALUES : (uint32_t)(args.run - first);
    /* The counter's lowest word carries only between these passes. */
    NO_UNROLL
    for (;; begin = 0) {
        const uint32_t blocks = v_min_u32(~v_low(state.position) / stride, left) + 1;
        const uint32_t end = v_min_u32(left, blocks * VALUES);
        fill_stretch<FORMULA, DTYPE, RETRIED>(d, state, y, begin, end);
        if (end == left)
            return;
        left -= end;
        y += end;
        state = state_within(&plan, state, (uint64_t)blocks * stride);
    }
}

template <iso_formula FORMULA, iso_dtype DTYPE, bool RETRIED>
DEVICE void fill(const gpu_random_args &args)
{
    constexpr uint32_t WARPS = GPU_THREADS / 32;
    iso_rng_state found = {};
    if (args.plan.cell)
        found = starting_state(args.plan, args.reserved, IS_JAX(FORMULA));
    NO_UNROLL
    for (uint32_t warp = block_id() * WARPS + warp_number(); warp < args.warps;
         warp += args.blocks * WARPS)
        fill_piece<FORMULA, DTYPE, RETRIED>(args, found, warp);
}

#define DEFINE(X, formula, dtype)                                                                  \
    KERNEL(random_##formula##_##dtype, gpu_random_args,                                            \
           (ISO_##dtype == ISO_F64 && !IS_JAX(FORMULA_##formula) ? 2 : 3))                         \
    {                                                                                              \
        fill<FORMULA_##formula, ISO_##dtype, false>(args);                                         \
    }
ISO_BLOCK_RECIPES(DEFINE, )

KERNEL(random_retried_U32, gpu_random_args, 3) { fill<FORMULA_integers, ISO_U32, true>(args); }
KERNEL(random_retried_U64, gpu_random_args, 3) { fill<FORMULA_integers, ISO_U64, true>(args); }
