/* The torch-cuda engine, a piece at a time (see torch_plan.h). */
#include "ops/random/gpu/rng_cell.h"
#include "ops/random/gpu/torch_values.h"

/* The state whose position is the counter of the piece's first round. */
DEVICE iso_rng_state piece_state(const gpu_torch_args &args)
{
    iso_rng_state state = starting_state(args.plan, args.reserved, false);
    state.position = state.position / 4 + args.piece.rounds;
    return state;
}

DEVICE philox_words block_of(iso_rng_state state, uint32_t round, uint32_t column)
{
    return philox(philox_counter(state.position + round, column), state.key);
}

/* The first two rows of a block, or the second two. */
DEVICE two_values rows_of(iso_formula formula, iso_dtype dtype, const iso_distribution &d,
                          philox_words words, bool second)
{
    const bool wide = TORCH_IS_WIDE(formula, dtype);
    const uint64_t half = philox_half(words, second);
    return torch_values(formula, dtype, d, half, wide ? philox_half(words, 1) : half >> 32);
}

/* Unless GUARDED, the output holds every value of these rounds. */
template <iso_formula FORMULA, iso_dtype DTYPE, bool GUARDED>
DEVICE void fill_column(const gpu_torch_args &args, iso_rng_state state, uint32_t round,
                        uint32_t column)
{
    constexpr uint32_t ROWS = TORCH_IS_WIDE(FORMULA, DTYPE) ? 2 : 4;
    constexpr uint32_t UNROLLED = GUARDED ? 1 : 4;
    const iso_torch_piece &piece = args.piece;
    const int bytes = dtype_bytes(DTYPE);
    uint32_t index = round * ROWS * piece.threads + column;
    char *y = (char *)args.plan.layout.y + (piece.begin + index - args.plan.first) * bytes;
    NO_UNROLL
    for (uint32_t done = 0; done < GPU_TORCH_ITERATIONS && (!GUARDED || index < piece.end);
         done += UNROLLED) {
        UNROLL_LONG
        for (uint32_t iteration = 0; iteration < UNROLLED; iteration++) {
            const philox_words words = block_of(state, round++, column);
            UNROLL
            for (uint32_t row = 0; row < ROWS; row += 2) {
                const two_values values =
                    rows_of(FORMULA, DTYPE, args.plan.distribution, words, row);
                UNROLL
                for (const uint64_t value : values.v) {
                    if (!GUARDED || index - piece.first < piece.end - piece.first)
                        store_value(bytes, y, value);
                    index += piece.threads;
                    y += (size_t)piece.threads * bytes;
                }
            }
        }
    }
}

/* For an output that is one stretch of the whole. A part is a block's columns, for several rounds.
 */
template <iso_formula FORMULA, iso_dtype DTYPE> DEVICE void fill(const gpu_torch_args &args)
{
    const iso_torch_piece &piece = args.piece;
    const iso_rng_state state = piece_state(args);
    const uint32_t across = piece.threads / GPU_THREADS;
    const uint64_t round_values = (uint64_t)piece.threads * (TORCH_IS_WIDE(FORMULA, DTYPE) ? 2 : 4);
    NO_UNROLL
    for (uint32_t part = block_id(); part < args.parts; part += args.blocks) {
        const uint32_t round = args.first_round + part / across * GPU_TORCH_ITERATIONS;
        const uint32_t column = part % across * GPU_THREADS + thread_id();
        if (round * round_values >= piece.first &&
            (round + GPU_TORCH_ITERATIONS) * round_values <= piece.end)
            fill_column<FORMULA, DTYPE, false>(args, state, round, column);
        else
            fill_column<FORMULA, DTYPE, true>(args, state, round, column);
    }
}

#define DEFINE(X, formula, dtype)                                                                  \
    KERNEL(torch_##formula##_##dtype, gpu_torch_args, 3)                                           \
    {                                                                                              \
        fill<FORMULA_##formula, ISO_##dtype>(args);                                                \
    }
ISO_TORCH_CUDA_RECIPES(DEFINE, )

/* For any output and recipe. Each element takes a block to itself. */
KERNEL(torch_any, gpu_torch_args, 2)
{
    const iso_layout &layout = args.plan.layout;
    const iso_distribution &d = args.plan.distribution;
    const iso_rng_state state = piece_state(args);
    const uint32_t rows = TORCH_IS_WIDE(d.formula, d.dtype) ? 2 : 4;
    for (int64_t element =
             args.piece.first_element + (int64_t)block_id() * GPU_THREADS + thread_id();
         element < args.piece.end_element; element += (int64_t)args.blocks * GPU_THREADS) {
        const iso_dim at = iso_layout_offsets(&layout, 2, element);
        const auto index = (uint32_t)(args.plan.first + at.x - args.piece.begin);
        const uint32_t row = index / args.piece.threads;
        const philox_words words = block_of(state, row / rows, index % args.piece.threads);
        const two_values values = rows_of(d.formula, d.dtype, d, words, row % rows >= 2);
        store_value(dtype_bytes(d.dtype), (char *)layout.y + at.y * dtype_bytes(d.dtype),
                    row % 2 ? values.v[1] : values.v[0]);
    }
}
