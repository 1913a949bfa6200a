/* The functions of ISO_ROUNDED_FUNCTIONS as one formula of the Map engine. The includer defines
 * REAL_BITS. */
#pragma once

#include "gpu/kernels/map.h"
#include "ops/elementwise/rounding.h"

#if REAL_BITS == 32
/* Gives a bit for each 16 bits of the results, which is set where a value in doubt starts. */
template <iso_dtype DTYPE, class Function> DEVICE uint32_t round_words(bytes16 &words, Function f)
{
    uint32_t doubts = 0;
    UNROLL_LONG
    for (uint32_t i = 0; i < 4; i++) {
        const rounded_word result = f(DTYPE, v_float(words.v[0]));
        shift_in(words, v_bits(result.word));
        if (result.doubts[0])
            doubts |= 1U << 2 * i;
        if (DTYPE != ISO_F32 && result.doubts[1])
            doubts |= 2U << 2 * i;
    }
    return doubts;
}

DEVICE uint32_t word_at(bytes16 words, uint32_t i)
{
    return either(i < 2, either(i == 0, words.v[0], words.v[1]),
                  either(i == 2, words.v[2], words.v[3]));
}

/* Each thread goes straight to its own doubts, so a warp makes few rounds. */
ISO_MATH_COLD bytes16 settled_vector(iso_function function, iso_dtype dtype, bytes16 x, bytes16 y,
                                     uint32_t doubts)
{
    for (; doubts; doubts &= doubts - 1) {
        const auto place = (uint32_t)count_trailing_zeros(doubts);
        const uint32_t word =
            settled_word(function, dtype, word_at(x, place / 2), word_at(y, place / 2), place % 2);
        UNROLL
        for (uint32_t i = 0; i < 4; i++)
            y.v[i] = either(i == place / 2, word, y.v[i]);
    }
    return y;
}

#define CASE(name, inputs)                                                                         \
    case FUNCTION_##name:                                                                          \
        doubts = round_words<DTYPE>(                                                               \
            y, [](iso_dtype dtype, float word) { return name##_rounded(dtype, word); });           \
        break;

template <iso_dtype DTYPE> DEVICE bytes16 round_vector(iso_function function, bytes16 x)
{
    bytes16 y = x;
    uint32_t doubts = 0;
    switch (function) {
        ISO_ROUNDED_FUNCTIONS(CASE)
    default:
        break;
    }
    return v_rare(doubts != 0) ? settled_vector(function, DTYPE, x, y, doubts) : y;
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
