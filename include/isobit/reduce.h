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

/** iso_sum divided by the number of elements, before the rounding to y's dtype; NaN if there are
 * none. Integers and bools are added in float64, and go to any real float dtype. */
ISO_API iso_status iso_mean(iso_stream *stream, const iso_tensor *y, const iso_tensor *x,
                            unsigned axes);
ISO_API iso_status iso_mean_workspace_size(iso_stream *stream, const iso_tensor *y,
                                           const iso_tensor *x, unsigned axes, size_t *bytes);

/** The greatest or the least element, of any real dtype, which y has too. NaN is passed on, and -0
 * is below +0. The reduced axes may not be empty. */
ISO_API iso_status iso_max(iso_stream *stream, const iso_tensor *y, const iso_tensor *x,
                           unsigned axes);
ISO_API iso_status iso_max_workspace_size(iso_stream *stream, const iso_tensor *y,
                                          const iso_tensor *x, unsigned axes, size_t *bytes);
ISO_API iso_status iso_min(iso_stream *stream, const iso_tensor *y, const iso_tensor *x,
                           unsigned axes);
ISO_API iso_status iso_min_workspace_size(iso_stream *stream, const iso_tensor *y,
                                          const iso_tensor *x, unsigned axes, size_t *bytes);

/** The index of the first NaN, or else of the first greatest or least element. Both zeros are
 * equal. y is int64, or int32 if that holds every index. The reduced axes may not be empty. */
ISO_API iso_status iso_argmax(iso_stream *stream, const iso_tensor *y, const iso_tensor *x,
                              unsigned axes);
ISO_API iso_status iso_argmax_workspace_size(iso_stream *stream, const iso_tensor *y,
                                             const iso_tensor *x, unsigned axes, size_t *bytes);
ISO_API iso_status iso_argmin(iso_stream *stream, const iso_tensor *y, const iso_tensor *x,
                              unsigned axes);
ISO_API iso_status iso_argmin_workspace_size(iso_stream *stream, const iso_tensor *y,
                                             const iso_tensor *x, unsigned axes, size_t *bytes);

/** The sum of squares about the mean, divided by the number of elements less `ddof`, or by 0 if
 * that is negative. iso_std gives the square root. `ddof` must be finite. x is real, and the dtypes
 * are otherwise as for iso_mean. */
ISO_API iso_status iso_var(iso_stream *stream, const iso_tensor *y, const iso_tensor *x,
                           unsigned axes, double ddof);
ISO_API iso_status iso_var_workspace_size(iso_stream *stream, const iso_tensor *y,
                                          const iso_tensor *x, unsigned axes, double ddof,
                                          size_t *bytes);
ISO_API iso_status iso_std(iso_stream *stream, const iso_tensor *y, const iso_tensor *x,
                           unsigned axes, double ddof);
ISO_API iso_status iso_std_workspace_size(iso_stream *stream, const iso_tensor *y,
                                          const iso_tensor *x, unsigned axes, double ddof,
                                          size_t *bytes);

/** The square root of the sum of squares, even where those overflow or vanish; +0 if there are
 * none. The dtypes are as for iso_var. */
ISO_API iso_status iso_norm(iso_stream *stream, const iso_tensor *y, const iso_tensor *x,
                            unsigned axes);
ISO_API iso_status iso_norm_workspace_size(iso_stream *stream, const iso_tensor *y,
                                           const iso_tensor *x, unsigned axes, size_t *bytes);

#ifdef __cplusplus
}
#endif
#endif
