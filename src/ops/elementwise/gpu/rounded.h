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
template <iso_dtype DTYPE>
DEVICE bytes16 settled_vector(iso_function function, bytes16 x, bytes16 y, uint32_t doubts)
{
    for (; doubts; doubts &= doubts - 1) {
        const auto place = (uint32_t)count_trailing_zeros(doubts);
        const uint32_t word = settled_word(function, DTYPE, word_at(x, place / 2),
                                           word_at(y, place / 2), place % 2, 1);
        UNROLL
        for (uint32_t i = 0; i < 4; i++)
            y.v[i] = either(i == place / 2, word, y.v[i]);
    }
    return y;
}

/* One copy serves all the loops of float32. */
ISO_MATH_COLD bytes16 settled_floats(iso_function function, bytes16 x, bytes16 y, uint32_t doubts)
{
    return settled_vector<ISO_F32>(function, x, y, doubts);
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

DEVICE bool may_have_nan(const vector_estimates &estimates)
{
    float sum = -0.0F;
    UNROLL
    for (const word_estimates &e : estimates.v)
        sum = v_fma(e.halves[0], e.halves[1], sum);
    return v_is_nan(sum);
}

/* The others keep up with memory without it. */
DEVICE bool takes_quick_test([[maybe_unused]] iso_function function)
{
#ifdef __CUDACC__
    return function == FUNCTION_erf || function == FUNCTION_log1p;
#else
    return false;
#endif
}

template <iso_dtype DTYPE>
DEVICE bytes16 rounded_vector(iso_function function, bytes16 x, const vector_estimates &estimates)
{
    bytes16 y;
    if (DTYPE == ISO_F32 && takes_quick_test(function) &&
        !may_be_in_doubt(estimates.v, 4, function == FUNCTION_erf)) {
        UNROLL
        for (int i = 0; i < 4; i++)
            y.v[i] = v_bits(v_narrow(estimates.v[i].parts));
        return y;
    }
    UNROLL
    for (int i = 0; i < 4; i++)
        y.v[i] = rounded_word(DTYPE, estimates.v[i]);
    if (!any_in_doubt(DTYPE, estimates.v, 4))
        return y;
    uint32_t doubts = doubts_of<DTYPE>(estimates);
    if (DTYPE == ISO_F32 || may_have_nan(estimates)) {
        UNROLL
        for (uint32_t place = 0; place < 8; place += DTYPE == ISO_F32 ? 2 : 1) {
            vmask doubt = 1;
            y.v[place / 2] =
                settled_edge(function, DTYPE, x.v[place / 2], y.v[place / 2], place % 2, &doubt);
            doubts &= doubt ? ~0U : ~(1U << place);
        }
    }
    if (DTYPE != ISO_F32)
        return settled_vector<DTYPE>(function, x, y, doubts);
    return doubts ? settled_floats(function, x, y, doubts) : y;
}

#define CASE(name, inputs)                                                                         \
    case FUNCTION_##name:                                                                          \
        UNROLL_LONG                                                                                \
        for (int i = 0; i < 4; i++)                                                                \
            shift_in(estimates, name##_estimates(DTYPE, v_float(shift_in(rest, 0U))));             \
        break;

template <iso_dtype DTYPE> DEVICE bytes16 round_vector(iso_function function, bytes16 x)
{
    bytes16 rest = x;
    vector_estimates estimates = {};
    switch (function) {
        ISO_ROUNDED_FUNCTIONS(CASE)
        ISO_ACTIVATIONS(CASE)
    default:
        __builtin_unreachable();
    }
    return rounded_vector<DTYPE>(function, x, estimates);
}

#define LOOP_CASE(name, inputs)                                                                    \
    case FUNCTION_##name:                                                                          \
        return each([&](auto input) { return round_vector<DTYPE>(FUNCTION_##name, input(0)); });

/* In float32, each function has a loop of its own, which loads its many terms once. */
template <iso_dtype DTYPE, class Each> DEVICE void round_each(iso_function function, Each each)
{
    if constexpr (DTYPE == ISO_F32) {
        switch (function) {
            ISO_ROUNDED_FUNCTIONS(LOOP_CASE)
        default:
            __builtin_unreachable();
        }
    } else {
        each([&](auto input) { return round_vector<DTYPE>(function, input(0)); });
    }
}
#else
template <iso_dtype DTYPE, class Each> DEVICE void round_each(iso_function function, Each each)
{
    each([&](auto input) {
        auto values = same_bits<pack<double, 2>>(input(0));
        NO_UNROLL
        for (int i = 0; i < 2; i++)
            shift_in(values, v_canonical(accurate_value(function, values.v[0]).high));
        return same_bits<bytes16>(values);
    });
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
        round_each<DTYPE>(plan.function, each);
    }
};

template <iso_dtype DTYPE> inline constexpr bool IS_LONG<rounded_function<DTYPE>> = true;
