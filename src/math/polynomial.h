/* Polynomials, whose terms run from the constant one up. */
#pragma once

/* horner takes every `step`-th term. A long polynomial is split into its even and odd terms, which
 * a CPU can work on side by side. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define DEFINE_POLYNOMIAL(Real, suffix)                                                            \
    ISO_MATH v##suffix horner_##suffix(v##suffix x, const Real *terms, int count, int step)        \
    {                                                                                              \
        const int last = (count - 1) / step * step;                                                \
        v##suffix value = v_splat_##suffix(terms[last]);                                           \
        UNROLL                                                                                     \
        for (int i = last - step; i >= 0; i -= step)                                               \
            value = v_fma(value, x, terms[i]);                                                     \
        return value;                                                                              \
    }                                                                                              \
                                                                                                   \
    ISO_MATH v##suffix v_polynomial_##suffix(v##suffix x, const Real *terms, int count)            \
    {                                                                                              \
        if (count <= 10)                                                                           \
            return horner_##suffix(x, terms, count, 1);                                            \
        return v_fma(horner_##suffix(x * x, terms + 1, count - 1, 2), x,                           \
                     horner_##suffix(x * x, terms, count, 2));                                     \
    }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_POLYNOMIAL(float, f32)
DEFINE_POLYNOMIAL(double, f64)
V_DECLARE(V_FLOATS, polynomial)

#define v_polynomial(x, terms, count) V_CALL(V_FLOATS, polynomial, x, x, terms, count)

/* With all the terms of an array. */
#define POLYNOMIAL(terms, x) v_polynomial(x, terms, (int)(sizeof(terms) / sizeof *(terms)))
