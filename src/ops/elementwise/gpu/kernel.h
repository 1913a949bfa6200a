/* The functions that have formulas, as one formula of the Map engine, so that they share its code
 * for moving data. The includer defines REAL_BITS. */
#pragma once

#include "gpu/kernels/map.h"
#include "ops/elementwise/apply.h"

#define WITH_PRECISION(name, inputs, precision)                                                    \
    each([&](auto input) {                                                                         \
        return each_word<inputs, (precision) == DTYPE>(input, [&](const real *words) {             \
            return name##_words(DTYPE, precision, words, &plan);                                   \
        });                                                                                        \
    })

#define CASE(name, inputs)                                                                         \
    case FUNCTION_##name:                                                                          \
        if (HALF && (inputs) > 1 && plan.is_scalar)                                                \
            WITH_PRECISION(name, inputs, ISO_F32);                                                 \
        else                                                                                       \
            WITH_PRECISION(name, inputs, DTYPE);                                                   \
        break;

/* Only the usual precision is unrolled, which saves build time. */
template <int INPUTS, bool UNROLLED, class Input, class Function>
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
        x[0].v[COUNT - 1] = function(words);
    };
    if constexpr (UNROLLED) { // NOLINT(bugprone-branch-clone): the pragmas differ
        UNROLL_LONG
        for (int i = 0; i < COUNT; i++)
            next();
    } else {
        NO_UNROLL
        for (int i = 0; i < COUNT; i++)
            next();
    }
    return same_bits<bytes16>(x[0]);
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
