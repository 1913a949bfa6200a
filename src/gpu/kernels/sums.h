/* For kernels that are templates over the type of their sums. */
#pragma once

#include "gpu/kernels/pack.h"
#include "math/half.h"

#include "math/f64.h"

/* What adds nothing, even to -0. */
template <class Sum> constexpr Sum nothing = Sum(-0.0);

template <bool VALUE> struct constant {
    static constexpr bool value = VALUE;
};

DEVICE float fused(float a, float b, float c) { return v_fma(a, b, c); }
DEVICE double fused(double a, double b, double c) { return v_fma64(a, b, c); }
DEVICE float canonical(float x) { return f32_canonical(x); }
DEVICE double canonical(double x) { return f64_canonical(x); }
DEVICE bool not_finite(float x) { return f32_not_finite(x); }
DEVICE bool not_finite(double x) { return f64_not_finite(x); }
