/* The elementwise functions, as X(name, inputs). The entry points, kernels, Python functions and
 * benchmarks all come from this list. */
#pragma once

/* Each has one formula on every device: name##_formula, in formulas.h or a file that it includes.
 */
#define ISO_FORMULAS(X)                                                                            \
    X(add, 2)                                                                                      \
    X(subtract, 2)                                                                                 \
    X(multiply, 2)                                                                                 \
    X(divide, 2)                                                                                   \
    X(fma, 3)                                                                                      \
    X(maximum, 2)                                                                                  \
    X(minimum, 2)                                                                                  \
    X(sqrt, 1)                                                                                     \
    X(reciprocal, 1)                                                                               \
    X(power, 2)                                                                                    \
    X(tanh_gradient, 2)                                                                            \
    X(sigmoid_gradient, 2)                                                                         \
    X(silu_gradient, 2)                                                                            \
    X(softplus_gradient, 2)                                                                        \
    X(gelu_gradient, 2)                                                                            \
    X(gelu_tanh_gradient, 2)

/* rounding.h rounds each of these correctly, from name##_estimate in estimates.h and
 * name##_accurate in accurate.h. */
#define ISO_ROUNDED_FUNCTIONS(X)                                                                   \
    X(rsqrt, 1)                                                                                    \
    X(exp, 1)                                                                                      \
    X(exp2, 1)                                                                                     \
    X(expm1, 1)                                                                                    \
    X(log, 1)                                                                                      \
    X(log2, 1)                                                                                     \
    X(log1p, 1)                                                                                    \
    X(sin, 1)                                                                                      \
    X(cos, 1)                                                                                      \
    X(tanh, 1)                                                                                     \
    X(erf, 1)

/* As the rounded functions, but a float32 result comes from name##_formula, in activations.h. */
#define ISO_ACTIVATIONS(X)                                                                         \
    X(sigmoid, 1)                                                                                  \
    X(silu, 1)                                                                                     \
    X(softplus, 1)                                                                                 \
    X(gelu, 1)                                                                                     \
    X(gelu_tanh, 1)

#define ISO_ELEMENTWISE(X) ISO_FORMULAS(X) ISO_ROUNDED_FUNCTIONS(X) ISO_ACTIVATIONS(X)
