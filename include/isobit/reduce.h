/* Reductions along any axes. docs/reduce.md defines them.
 *
 * Each queues y = the reduction of x. Bit d of `axes` says whether axis d is reduced. y has x's
 * shape with those axes all 1, or all left out. It may not overlap x. Several axes count as one, in
 * row-major order, and at most 2^40 elements go into one result.
 *
 * A _workspace_size function gives the scratch that its call takes, and does not look at `data`. */
#ifndef ISOBIT_REDUCE_H
#define ISOBIT_REDUCE_H

#include <isobit/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The last value of iso_cumsum, bit for bit; +0 if there is none.
 *
 * Floats go to any real float dtype. They are added in float32, or in float64 if x or y is that.
 * Integers and bools go to an integer type at least as wide, and wrap. Complex values go to either
 * complex dtype. */
ISO_API iso_status iso_sum(iso_stream *stream, const iso_tensor *y, const iso_tensor *x,
                           unsigned axes);
ISO_API iso_status iso_sum_workspace_size(iso_stream *stream, const iso_tensor *y,
                                          const iso_tensor *x, unsigned axes, size_t *bytes);

#ifdef __cplusplus
}
#endif
#endif
