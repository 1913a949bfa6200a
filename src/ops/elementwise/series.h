/* Short series, which are the same on every device. Their relative error is about 2^-23 in float32
 * lanes, and 2^-37 in float64 lanes. Included once for each type, as math/real.h describes. */
#include "math/coefficients.h"
#include "math/polynomial.h"
#include "math/real.h"
#include "math/scale.h"

/* A tail is worked out 2^TAIL_LIFT times too large, so that only its last step can underflow. */
#define TAIL_LIFT 64
#define TAIL_DROP 0x1p-64F

#define RATIONAL(name, x, inverse_of)                                                              \
    (POLYNOMIAL(R(name), x) * inverse_of(POLYNOMIAL(R(below_##name), x)))

/* 2^(k + f), for an integer k and |f| <= 1/2. */
typedef struct R(exponent) {
    vreal rounded, f; /* k + REAL_ROUNDER, and f */
} R(exponent);

ISO_MATH R(exponent) R(exponent_of_exp2)(vreal x)
{
    const R(exponent) e = {x + REAL_ROUNDER, x - ((x + REAL_ROUNDER) - REAL_ROUNDER)};
    return e;
}

/* Of e^(x + rest), where the rest is tiny. */
ISO_MATH R(exponent) R(exponent_of_exp)(vreal x, vreal rest)
{
    const vreal rounded = v_fma(x, REAL(LOG2E), REAL_ROUNDER);
    R(exponent) e = {rounded, v_fma(x, REAL(LOG2E), -(rounded - REAL_ROUNDER))};
    if (REAL_BITS == 32)
        e.f = v_fma(x, REAL(LOG2E_LOW), e.f) + rest * REAL(LOG2E);
    return e;
}

ISO_MATH vreal R(exp2_series)(vreal f)
{
    return v_fma(POLYNOMIAL(R(exp2_estimate_terms), f), f, 1);
}

/* y 2^(k + lift), for |k| <= 250. With a lift, that power of two must be normal. */
ISO_MATH vreal R(scaled_by)(vreal y, R(exponent) e, int lift)
{
    if (REAL_BITS == 32 && !lift)
        return v_scale(y, e.rounded - REAL_ROUNDER);
#ifdef LANES_SCALE
    return v_scale(y, e.rounded - (REAL_ROUNDER - (real)lift));
#else
    return y * v_float((v_bits(e.rounded) << (REAL_DIGITS - 1)) +
                       (REAL(ONE) + lift * (REAL(FRACTION) + 1)));
#endif
}

ISO_MATH vreal R(exp_of)(R(exponent) e, int lift)
{
    return R(scaled_by)(R(exp2_series)(e.f), e, lift);
}

/* x F(x) = max(x, 0) - a F(-a), where a = |x|. The tail is a F(-a), lifted. */
ISO_MATH vreal R(gated_by_tail)(vreal x, vreal tail)
{
    const vreal y = v_fma(tail, -TAIL_DROP, v_at_least(x, 0));
#ifdef __CUDACC__ /* one instruction, where v_copy_sign is two */
    return copysign(y, x);
#else
    return v_copy_sign(y, x);
#endif
}

/* ln(1 + m), given s = m / (2 + m), for 1 + m between sqrt(1/2) and sqrt(2). */
ISO_MATH vreal R(log_series)(vreal s) { return s * POLYNOMIAL(R(log_estimate_terms), s * s); }

/* As gelu_tanh_logit. In float32, *rest is what the result leaves out. */
ISO_MATH vreal R(gelu_tanh_logit)(vreal a, bool exact_square, vreal *rest)
{
    const vreal square = a * a;
    const vreal factor = v_fma(square, REAL(GELU_CUBIC), REAL(GELU_LINEAR));
    const vreal logit = a * factor;
    *rest = v_real(0);
    if (REAL_BITS == 32) {
        /* The short linear term makes the difference exact. */
        const real linear = (real)1.59375;
        const real linear_rest = (real)(F64_GELU_LINEAR - 1.59375);
        vreal low = v_fma(square, REAL(GELU_CUBIC), linear - factor);
        low += v_fma(square, REAL(GELU_CUBIC_LOW), linear_rest);
        if (!exact_square)
            low = v_fma(v_fma(a, a, -square), REAL(GELU_CUBIC), low);
        *rest = v_fma(a, low, v_fma(a, factor, -logit));
    }
    return logit;
}
