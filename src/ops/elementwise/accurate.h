/* The rounded functions of any float64, as normalized double-doubles with a relative error under
 * about 2^-56. The high part is the float64 result. Both parts settle a narrower one that is near a
 * tie. */
#pragma once

#include "math/erf.h"
#include "math/exp.h"
#include "math/log.h"
#include "math/sine.h"
#include "ops/elementwise/plan.h"

/* One Newton step. It gives NaN just where y is exact already: for 0 and infinity. */
ISO_MATH vdd rsqrt_accurate(vf64 x)
{
    const vf64 y = 1 / v_sqrt(x);
    const vdd root = dd_product(x, y);
    const vf64 error = v_fma(-root.low, y, v_fma(-root.high, y, 1));
    return dd_select(v_is_nan(error), dd_from(y), dd_quick_sum(y, 0.5 * y * error));
}

ISO_MATH vdd exp_accurate(vf64 x) { return dd_exp(dd_from(x)); }
ISO_MATH vdd exp2_accurate(vf64 x) { return dd_exp2(x); }
ISO_MATH vdd expm1_accurate(vf64 x) { return dd_expm1(x); }
ISO_MATH vdd log_accurate(vf64 x) { return dd_log(x); }
ISO_MATH vdd log2_accurate(vf64 x) { return dd_log2(x); }
ISO_MATH vdd log1p_accurate(vf64 x) { return dd_log1p(x); }
ISO_MATH vdd sin_accurate(vf64 x) { return dd_sine(x, false); }
ISO_MATH vdd cos_accurate(vf64 x) { return dd_sine(x, true); }
ISO_MATH vdd erf_accurate(vf64 x) { return dd_erf(x); }

/* (e^2a - 1) / (e^2a + 1) */
ISO_MATH vdd tanh_accurate(vf64 x)
{
    const vdd e = dd_expm1(2 * v_cap(v_abs(x), 25));
    return dd_times_sign(dd_normalized(dd_divide(e, dd_add(e, dd_from(v_splat_f64(2))))), x);
}

/* sigmoid(-a) for a >= 0, as e^-a / (1 + e^-a). */
ISO_MATH vscaled logistic_tail(vdd a)
{
    const vscaled e = exp_scaled(dd_times_exactly(a, -1));
    const vf64 factor = v_power_of_two(v_at_least(e.k, -200));
    const vdd sum = dd_one_plus(dd_of(e.value.high * factor, e.value.low * factor));
    return scaled_of(dd_divide(e.value, sum), e.k);
}

/* F(x), for a distribution that is symmetric about 0, given F(-|x|). */
ISO_MATH vscaled from_tail(vf64 x, vscaled tail)
{
    const vf64 factor = -v_power_of_two(v_at_least(tail.k, -200));
    const vdd rest = dd_one_plus(dd_of(tail.value.high * factor, tail.value.low * factor));
    const vmask64 negative = v_less(x, 0);
    return scaled_of(dd_select(negative, tail.value, rest), v_select(negative, tail.k, 0));
}

/* x F(x). Past `reach`, F is 0 or 1 to any precision that matters. */
ISO_MATH vdd gated(vf64 x, double reach, vscaled gate)
{
    const vdd y = dd_unscaled(scaled_of(dd_times(gate.value, v_at_least(x, -reach)), gate.k));
    return dd_select(v_greater(x, reach), dd_from(x), dd_with_sign(y, x));
}

ISO_MATH vdd sigmoid_accurate(vf64 x)
{
    return dd_unscaled(from_tail(x, logistic_tail(dd_from(v_abs(x)))));
}

ISO_MATH vdd silu_accurate(vf64 x)
{
    return gated(x, 1000, from_tail(x, logistic_tail(dd_from(v_abs(x)))));
}

/* max(x, 0) + ln(1 + e^-|x|) */
ISO_MATH vdd softplus_accurate(vf64 x)
{
    const vdd e = dd_exp(dd_from(-v_abs(x)));
    const vmask64 large = v_greater(e.high, F64_SQRT2 - 1);
    const vdd halved = dd_times_exactly(dd_quick_add(dd_from(v_splat_f64(-1)), e), 0.5);
    const vdd log =
        dd_log_of(v_select(large, v_splat_f64(1), 0), dd_select(large, halved, e), false);
    const vdd y = dd_normalized(dd_add(dd_from(v_at_least(x, 0)), log));
    return dd_select(v_greater(x, 1000), dd_from(x), y);
}

/* x Phi(x). For a tiny x, x / 2 can be a tie that only the next term breaks. */
ISO_MATH vdd gelu_accurate(vf64 x)
{
    const vf64 a = v_cap(v_abs(x), 40);
    vscaled tail = normal_tail(dd_from(a));
    const vdd near_zero = dd_quick_sum(v_splat_f64(0.5), a * -F64_NORMAL_PEAK);
    tail.value = dd_select(v_less(a, 0x1p-30), near_zero, tail.value);
    return gated(x, 40, from_tail(x, tail));
}

/* (1 + tanh(u / 2)) / 2 = sigmoid(u), where u = sqrt(8 / pi) (a + 0.044715 a^3). */
ISO_MATH vdd gelu_tanh_logit(vf64 a)
{
    const vdd cubic = dd_multiply(DD_CONSTANT(GELU_CUBIC), dd_product(a, a));
    return dd_times(dd_add(DD_CONSTANT(GELU_LINEAR), cubic), a);
}

ISO_MATH vdd gelu_tanh_accurate(vf64 x)
{
    return gated(x, 25, from_tail(x, logistic_tail(gelu_tanh_logit(v_cap(v_abs(x), 25)))));
}

ISO_MATH vdd accurate_value(iso_function function, vf64 x)
{
#define ACCURATE_CASE(name, inputs)                                                                \
    case FUNCTION_##name:                                                                          \
        return name##_accurate(x);
    switch (function) {
        ISO_ROUNDED_FUNCTIONS(ACCURATE_CASE)
        ISO_ACTIVATIONS(ACCURATE_CASE)
    default:
        return dd_from(x);
    }
}
