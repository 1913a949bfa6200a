/* For kernels that are templates over the type of their sums. */
#pragma once

#include "gpu/kernels/pack.h"
#include "math/floats.h"

/* What adds nothing, even to -0. */
template <class Sum> constexpr Sum nothing = Sum(-0.0);

template <bool VALUE> struct constant {
    static constexpr bool value = VALUE;
};
