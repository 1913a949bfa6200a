/* For kernels that are templates over the type of their sums. */
#pragma once

#include "gpu/kernels/pack.h"
#include "math/floats.h"

template <class Sum> constexpr bool is_float = Sum(0.5) != 0;
template <class Sum> constexpr int sum_words = sizeof(Sum) / 4;

/* The additive identity. For floats it is -0, since -0 + 0 is +0. */
template <class Sum> constexpr Sum sum_identity = Sum(-0.0);

template <bool VALUE> struct constant {
    static constexpr bool value = VALUE;
};

template <class Sum> DEVICE Sum shuffled(Sum value, uint32_t mask)
{
    auto words = same_bits<pack<float, sum_words<Sum>>>(value);
    UNROLL
    for (int i = 0; i < sum_words<Sum>; i++)
        words.v[i] = shuffle_xor(words.v[i], mask);
    return same_bits<Sum>(words);
}

template <int COUNT, class Sum> DEVICE Sum pairwise(const Sum *values)
{
    if constexpr (COUNT == 1)
        return *values;
    else
        return pairwise<COUNT / 2>(values) + pairwise<COUNT / 2>(values + COUNT / 2);
}
