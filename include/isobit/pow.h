/* A tensor raised to a constant power. */
#ifndef ISOBIT_POW_H
#define ISOBIT_POW_H

#include <isobit/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Queues y = x^exponent, for any real float dtype, with the same bits on every device.
 *
 * The exponent is never rounded to the tensor's type. The error is under 1 ulp;
 * -1, 0, 1/2, 1 and 2 are correctly rounded. Special values follow C's pow,
 * except that +-1/3 (the double, or below float64 the float) is the real cube root or its
 * reciprocal. y has x's shape and dtype, and may be x itself, but may not otherwise
 * overlap it. No scratch is used. */
ISO_API iso_status iso_powc(iso_stream *stream, const iso_tensor *y, const iso_tensor *x,
                            double exponent);

/** Queues dx = dy times the derivative of x^exponent. An `order` of 1 gives iso_powc's gradient,
 * and others, from 0 to 1024, give that many derivatives.
 *
 * With c as the exponent, the gradient is dy * (c * x^(c - 1)), with each step rounded to the
 * dtype. Where a factor is not a normal number of the dtype, the product is worked out in float64,
 * in an order that stays in range. A derivative that is zero for every x gives +0.
 *
 * All three have one real float dtype. dy and x broadcast to dx, which may be either of them, but
 * may not otherwise overlap them. No scratch is used. */
ISO_API iso_status iso_powc_gradient(iso_stream *stream, const iso_tensor *dx, const iso_tensor *dy,
                                     const iso_tensor *x, double exponent, int order);

#ifdef __cplusplus
}
#endif
#endif
