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

/** a + b, correctly rounded. */
ISO_API iso_status iso_add(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                           const iso_tensor *b);

#ifdef __cplusplus
}
#endif
#endif
