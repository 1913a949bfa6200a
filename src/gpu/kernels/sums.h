/* For kernels that are templates over the type of their sums. */
#pragma once

#include "gpu/kernels/pack.h"
#include "math/floats.h"

/* The additive identity. For floats it is -0, since -0 + 0 is +0. */
template <class Sum> constexpr Sum sum_identity = Sum(-0.0);

template <bool VALUE> struct constant {
    static constexpr bool value = VALUE;
};
