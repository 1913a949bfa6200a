/* Functions of each element. docs/elementwise.md defines them.
 *
 * Each queues y = f(inputs), and takes no scratch.
 *
 * - The inputs broadcast to y's shape, as in NumPy. y may be exactly an input, but may not
 * otherwise overlap one.
 * - y is a real float. The inputs have any real dtypes.
 * - An input with no dimensions is a scalar. It may be in the CPU's memory whatever the stream's
 *   device, and is then read before the call returns.
 * - If all operands have one dtype, the result is rounded to it once. Otherwise the inputs are
 *   converted to float32, and that result is converted to y's dtype. float64 takes the place of
 *   float32 if y is float64, or an input that is not a scalar. */
#ifndef ISOBIT_ELEMENTWISE_H
#define ISOBIT_ELEMENTWISE_H

#include <isobit/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Arithmetic. These are correctly rounded in every dtype. ---- */

/** a + b. */
ISO_API iso_status iso_add(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                           const iso_tensor *b);

/** a - b. */
ISO_API iso_status iso_subtract(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                                const iso_tensor *b);

/** a * b. */
ISO_API iso_status iso_multiply(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                                const iso_tensor *b);

/** a / b. */
ISO_API iso_status iso_divide(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                              const iso_tensor *b);

/** a * b + c, rounded once. */
ISO_API iso_status iso_fma(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                           const iso_tensor *b, const iso_tensor *c);

/** The square root of x. */
ISO_API iso_status iso_sqrt(iso_stream *stream, const iso_tensor *y, const iso_tensor *x);

/** 1 / x. */
ISO_API iso_status iso_reciprocal(iso_stream *stream, const iso_tensor *y, const iso_tensor *x);

/** The greater of a and b, or NaN if either is. +0 is greater than -0. */
ISO_API iso_status iso_maximum(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                               const iso_tensor *b);

/** The lesser of a and b, or NaN if either is. -0 is less than +0. */
ISO_API iso_status iso_minimum(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                               const iso_tensor *b);

/* ---- Functions. These are correctly rounded up to float32, and under 1 ulp in float64. ---- */

/** 1 / sqrt(x). */
ISO_API iso_status iso_rsqrt(iso_stream *stream, const iso_tensor *y, const iso_tensor *x);

/** e to the power x. */
ISO_API iso_status iso_exp(iso_stream *stream, const iso_tensor *y, const iso_tensor *x);

/** 2 to the power x. */
ISO_API iso_status iso_exp2(iso_stream *stream, const iso_tensor *y, const iso_tensor *x);

/** exp(x) - 1. */
ISO_API iso_status iso_expm1(iso_stream *stream, const iso_tensor *y, const iso_tensor *x);

/** The natural logarithm of x. */
ISO_API iso_status iso_log(iso_stream *stream, const iso_tensor *y, const iso_tensor *x);

/** The logarithm of x to base 2. */
ISO_API iso_status iso_log2(iso_stream *stream, const iso_tensor *y, const iso_tensor *x);

/** log(1 + x). */
ISO_API iso_status iso_log1p(iso_stream *stream, const iso_tensor *y, const iso_tensor *x);

/** The sine of x radians. */
ISO_API iso_status iso_sin(iso_stream *stream, const iso_tensor *y, const iso_tensor *x);

/** The cosine of x radians. */
ISO_API iso_status iso_cos(iso_stream *stream, const iso_tensor *y, const iso_tensor *x);

/** The hyperbolic tangent of x. */
ISO_API iso_status iso_tanh(iso_stream *stream, const iso_tensor *y, const iso_tensor *x);

/** The error function of x. */
ISO_API iso_status iso_erf(iso_stream *stream, const iso_tensor *y, const iso_tensor *x);

/* ---- Activations. The same, but under 2 ulp in float32. ---- */

/** 1 / (1 + exp(-x)). */
ISO_API iso_status iso_sigmoid(iso_stream *stream, const iso_tensor *y, const iso_tensor *x);

/** x sigmoid(x). */
ISO_API iso_status iso_silu(iso_stream *stream, const iso_tensor *y, const iso_tensor *x);

/** log(1 + exp(x)). */
ISO_API iso_status iso_softplus(iso_stream *stream, const iso_tensor *y, const iso_tensor *x);

/** x (1 + erf(x / sqrt(2))) / 2. */
ISO_API iso_status iso_gelu(iso_stream *stream, const iso_tensor *y, const iso_tensor *x);

/** x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3))) / 2. */
ISO_API iso_status iso_gelu_tanh(iso_stream *stream, const iso_tensor *y, const iso_tensor *x);

/* ---- Powers and gradients ---- */

/** a to the power b, under 1 ulp, with the special values of C's pow. */
ISO_API iso_status iso_power(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                             const iso_tensor *b);

/** a times the slope of tanh at b. */
ISO_API iso_status iso_tanh_gradient(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                                     const iso_tensor *b);

/** a times the slope of sigmoid at b. */
ISO_API iso_status iso_sigmoid_gradient(iso_stream *stream, const iso_tensor *y,
                                        const iso_tensor *a, const iso_tensor *b);

/** a times the slope of silu at b. */
ISO_API iso_status iso_silu_gradient(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                                     const iso_tensor *b);

/** a times the slope of softplus at b. */
ISO_API iso_status iso_softplus_gradient(iso_stream *stream, const iso_tensor *y,
                                         const iso_tensor *a, const iso_tensor *b);

/** a times the slope of gelu at b. */
ISO_API iso_status iso_gelu_gradient(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                                     const iso_tensor *b);

/** a times the slope of gelu_tanh at b. */
ISO_API iso_status iso_gelu_tanh_gradient(iso_stream *stream, const iso_tensor *y,
                                          const iso_tensor *a, const iso_tensor *b);

#ifdef __cplusplus
}
#endif
#endif
