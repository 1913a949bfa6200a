/* philox and tensorflow, for one run of a y without gaps that starts a block and is aligned to one.
 * Each recipe has a kernel. A uniform's unit is 1. */
#include "gpu/kernels/random_block.h"

KERNEL(rng_change, gpu_rng_change_args, 1)
{
    if (thread_id())
        return;
    const iso_rng_state found = apply(args.cell, args.change);
    if (args.before)
        *args.before = found;
}

DEVICE vblock draw_at(iso_formula formula, iso_dtype dtype, const iso_distribution &d,
                      iso_rng_state state, uint32_t offset)
{
    const philox_words counter = block_counter(state, block_stride(formula, dtype), offset);
    return draw(formula, dtype, d, state.key, counter, philox(counter, state.key));
}

template <iso_formula FORMULA, iso_dtype DTYPE> DEVICE void fill(const gpu_random_args &args)
{
    constexpr uint32_t UNROLLED = FORMULA == FORMULA_tf_truncated ? 1
                                  : FORMULA == FORMULA_truncated  ? 2
                                                                  : GPU_RANDOM_UNROLLED;
    const iso_random_plan &plan = args.plan;
    const int bytes = dtype_bytes(DTYPE);
    const uint32_t values = block_values(DTYPE);
    const uint32_t stride = block_stride(FORMULA, DTYPE);
    const uint64_t count = plan.layout.count;
    const uint64_t first = (uint64_t)plan.first / values;
    iso_distribution d = plan.distribution;
    if (FORMULA == FORMULA_uniform && DTYPE == ISO_F64)
        d.f64[REAL_UNIT] = 1;
    else if (FORMULA == FORMULA_uniform)
        d.f32[REAL_UNIT] = 1;
    iso_rng_state found = starting_state(plan, args.reserved);
#ifdef SHFL
    found.key = __shfl_sync(~0U, found.key, 0);
#endif

    for (uint64_t start = (uint64_t)block_id() * args.piece; start * values < count;
         start += (uint64_t)args.blocks * args.piece) {
        const iso_rng_state state =
            state_advanced(found, plan.advance.move, (first + start) * stride);
        if ((start + args.piece) * values <= count &&
            (uint32_t)state.position <= UINT32_MAX - args.piece) {
            char *y = (char *)plan.layout.y + (start + thread_id()) * values * bytes;
            NO_UNROLL
            for (uint32_t at = thread_id(); at < args.piece; at += UNROLLED * GPU_THREADS) {
                UNROLL
                for (uint32_t i = 0; i < UNROLLED * GPU_THREADS; i += GPU_THREADS) {
                    store_block(bytes, y, draw_at(FORMULA, DTYPE, d, state, at + i));
                    y += (size_t)GPU_THREADS * values * bytes;
                }
            }
            continue;
        }
        NO_UNROLL
        for (uint64_t at = thread_id(); at < args.piece && (start + at) * values < count;
             at += GPU_THREADS) {
            const iso_rng_state own = state_advanced(state, plan.advance.move, at * stride);
            store_values(bytes, (char *)plan.layout.y, (int64_t)((start + at) * values),
                         (int64_t)count, 1, draw_at(FORMULA, DTYPE, d, own, 0));
        }
    }
}

#define DEFINE(X, formula, dtype)                                                                  \
    KERNEL(random_##formula##_##dtype, gpu_random_args, RES)                                       \
    {                                                                                              \
        fill<FORMULA_##formula, ISO_##dtype>(args);                                                \
    }
#ifndef RES
#define RES 4
#endif
#ifdef FEW
DEFINE(, uniform, F32)
DEFINE(, normal, F32) DEFINE(, normal, F64) DEFINE(, truncated, F32) DEFINE(, truncated, F64)
    DEFINE(, integers, U32) DEFINE(, short_integers, U64) DEFINE(, uniform, F64)
#else
ISO_PHILOX_RECIPES(DEFINE, )
#endif
