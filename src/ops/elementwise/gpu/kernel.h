/* The functions that have formulas, as one formula of the Map engine, so that they share its code
 * for moving data. The includer defines REAL_BITS. */
#pragma once

#include "gpu/kernels/map.h"
#include "ops/elementwise/apply.h"

/* Unrolling is slow to build, so beside a scalar only the short formulas at the top of the list
 * get it. */
#define WITH_PRECISION(name, inputs, precision)                                                    \
    each([&](auto input) {                                                                         \
        constexpr bool UNROLLED = (precision) == DTYPE || FUNCTION_##name <= FUNCTION_minimum;     \
        return each_word<DTYPE, inputs, UNROLLED>(input, [&](const real *words) {                  \
            return name##_results(DTYPE, precision, words, &plan);                                 \
        });                                                                                        \
    })

#define CASE(name, inputs)                                                                         \
    case FUNCTION_##name:                                                                          \
        if (HALF && (inputs) > 1 && plan.is_scalar)                                                \
            WITH_PRECISION(name, inputs, ISO_F32);                                                 \
        else if constexpr (FUNCTION_##name == FUNCTION_power && REAL_BITS == 32)                   \
            each([&](auto input) { return powers<DTYPE>(input, plan); });                          \
        else                                                                                       \
            WITH_PRECISION(name, inputs, DTYPE);                                                   \
        break;

#if defined(__CUDACC__) && REAL_BITS == 32
template <iso_dtype DTYPE> ISO_MATH_COLD bytes16 with_canonical_nans(bytes16 y)
{
    UNROLL
    for (uint32_t &word : y.v)
        word = v_bits(
            repack(DTYPE, {{word_value(DTYPE, word, false), word_value(DTYPE, word, true)}}));
    return y;
}

/* One test for NaNs serves the whole vector. The card's conversions keep a NaN one. */
template <iso_dtype DTYPE, class Next> DEVICE bytes16 unrolled_words(Next next)
{
    word_results results[4];
    bytes16 y;
    bool has_nan = false;
    UNROLL
    for (int i = 0; i < 4; i++) {
        const word_results r = results[i] = next();
        y.v[i] = DTYPE == ISO_F32 ? v_bits(r.v[0]) : half_pack(DTYPE, r.v[0], r.v[1]);
        if (DTYPE != ISO_F32 || i % 2)
            has_nan |= v_is_nan(r.v[0]) | v_is_nan(DTYPE == ISO_F32 ? results[i - 1].v[0] : r.v[1]);
    }
    return v_rare(has_nan) ? with_canonical_nans<DTYPE>(y) : y;
}
#endif

template <iso_dtype DTYPE, int INPUTS, bool UNROLLED, class Input, class Function>
DEVICE bytes16 each_word(Input input, Function function)
{
    constexpr int COUNT = 16 / sizeof(real);
    pack<real, COUNT> x[INPUTS];
    UNROLL
    for (int k = 0; k < INPUTS; k++)
        x[k] = same_bits<pack<real, COUNT>>(input(k));
    const auto next = [&] {
        real words[INPUTS];
        UNROLL
        for (int k = 0; k < INPUTS; k++)
            words[k] = shift_in(x[k], (real)0);
        return function(words);
    };
    if constexpr (UNROLLED) { // NOLINT(bugprone-branch-clone): the pragmas differ
#if defined(__CUDACC__) && REAL_BITS == 32
        return unrolled_words<DTYPE>(next);
#else
        UNROLL_LONG
        for (int i = 0; i < COUNT; i++)
            x[0].v[COUNT - 1] = repack(DTYPE, next());
        return same_bits<bytes16>(x[0]);
#endif
    } else {
        NO_UNROLL
        for (int i = 0; i < COUNT; i++)
            x[0].v[COUNT - 1] = repack(DTYPE, next());
        return same_bits<bytes16>(x[0]);
    }
}

template <iso_dtype DTYPE, class Input>
DEVICE bytes16 powers(Input input, const iso_elementwise_plan &plan)
{
#if REAL_BITS == 32 && !defined(__HIP__) /* it is slow to build */
    using words = pack<float, 4>;
    words near;
    if (near_powers(DTYPE, 4, same_bits<words>(input(0)).v, same_bits<words>(input(1)).v, near.v))
        return same_bits<bytes16>(near);
#endif
    return each_word<DTYPE, 2, false>(
        input, [&](const real *pair) { return power_results(DTYPE, DTYPE, pair, &plan); });
}

template <iso_dtype DTYPE> struct any_function {
    static constexpr bool HALF = DTYPE == ISO_F16 || DTYPE == ISO_BF16;
    using Word = unsigned_of<HALF ? 2 : sizeof(real)>;
    static constexpr int MOST_INPUTS = ISO_MAX_INPUTS;
    static constexpr bool CONVERTS = !HALF, HAS_TABLES = false;

    MEMBER explicit any_function(const gpu_map_common & /*common*/) {}

    template <class Each> MEMBER void run(const gpu_map_common &common, Each each) const
    {
        const auto &plan = *(const iso_elementwise_plan *)common.parameters;
        switch (plan.function) {
            OWN_FORMULAS(CASE)
        default:
            break;
        }
    }
};
