/* The functions that rounding.h rounds, as one formula of the Map engine. The includer defines
 * REAL_BITS. */
#pragma once

#include "gpu/kernels/map.h"
#include "ops/elementwise/rounding.h"

#if REAL_BITS == 32
using vector_estimates = pack<word_estimates, 4>;

DEVICE uint32_t word_at(bytes16 words, uint32_t i)
{
    return either(i < 2, either(i == 0, words.v[0], words.v[1]),
                  either(i == 2, words.v[2], words.v[3]));
}

/* Each thread goes straight to its own doubts, so a warp makes few rounds. */
DEVICE bytes16 settled_vector(iso_function function, iso_dtype dtype, bytes16 x, bytes16 y,
                              uint32_t doubts)
{
    for (; doubts; doubts &= doubts - 1) {
        const auto place = (uint32_t)count_trailing_zeros(doubts);
        const uint32_t word = settled_word(function, dtype, word_at(x, place / 2),
                                           word_at(y, place / 2), place % 2, 1);
        UNROLL
        for (uint32_t i = 0; i < 4; i++)
            y.v[i] = either(i == place / 2, word, y.v[i]);
    }
    return y;
}

/* A bit for each 16 bits of the results, which is set where a value in doubt starts. */
template <iso_dtype DTYPE> DEVICE uint32_t doubts_of(const vector_estimates &estimates)
{
    uint32_t doubts = 0;
    UNROLL
    for (uint32_t i = 0; i < 4; i++) {
        doubts |= (uint32_t)in_doubt(DTYPE, estimates.v[i], false) << 2 * i;
        if (DTYPE != ISO_F32)
            doubts |= (uint32_t)in_doubt(DTYPE, estimates.v[i], true) << (2 * i + 1);
    }
    return doubts;
}

#define ESTIMATE_EACH(name)                                                                        \
    UNROLL_LONG                                                                                    \
    for (int i = 0; i < 4; i++)                                                                    \
    shift_in(estimates, name##_estimates(DTYPE, v_float(shift_in(y, 0U))))

#define CASE(name, inputs)                                                                         \
    case FUNCTION_##name:                                                                          \
        ESTIMATE_EACH(name);                                                                       \
        break;

#define HALF_CASE(name, inputs)                                                                    \
    case FUNCTION_##name:                                                                          \
        if constexpr (DTYPE != ISO_F32) {                                                          \
            ESTIMATE_EACH(name);                                                                   \
        }                                                                                          \
        break;

template <iso_dtype DTYPE> DEVICE bytes16 round_vector(iso_function function, bytes16 x)
{
    bytes16 y = x;
    vector_estimates estimates = {};
    switch (function) {
        ISO_ROUNDED_FUNCTIONS(CASE)
        ISO_ACTIVATIONS(HALF_CASE) // NOLINT(bugprone-branch-clone): all are empty for float32
    default:
        __builtin_unreachable();
    }
    UNROLL
    for (int i = 0; i < 4; i++)
        y.v[i] = rounded_word(DTYPE, estimates.v[i]);
    if (any_in_doubt(DTYPE, estimates.v, 4))
        return settled_vector(function, DTYPE, x, y, doubts_of<DTYPE>(estimates));
    return y;
}
#else
template <iso_dtype DTYPE> DEVICE bytes16 round_vector(iso_function function, bytes16 x)
{
    auto values = same_bits<pack<double, 2>>(x);
    NO_UNROLL
    for (int i = 0; i < 2; i++)
        shift_in(values, v_canonical(accurate_value(function, values.v[0]).high));
    return same_bits<bytes16>(values);
}
#endif

template <iso_dtype DTYPE> struct rounded_function {
    static constexpr bool HALF = DTYPE == ISO_F16 || DTYPE == ISO_BF16;
    using Word = unsigned_of<HALF ? 2 : sizeof(real)>;
    static constexpr int MOST_INPUTS = 1;
    static constexpr bool CONVERTS = !HALF, HAS_TABLES = false;

    MEMBER explicit rounded_function(const gpu_map_common & /*common*/) {}

    template <class Each> MEMBER void run(const gpu_map_common &common, Each each) const
    {
        const auto &plan = *(const iso_elementwise_plan *)common.parameters;
        each([&](auto input) { return round_vector<DTYPE>(plan.function, input(0)); });
    }
};

template <iso_dtype DTYPE> inline constexpr bool IS_LONG<rounded_function<DTYPE>> = true;
