/* Softmax and its kin, with their gradients. docs/softmax.md defines them.
 *
 * A row is the elements along `axis`. A negative axis counts from the end. Floats may have any real
 * float dtypes. The work is done in float32, or in float64 if any of them is that. An output with a
 * value for each element must then be float64 too. Such an output may be exactly an input of its
 * shape. No other output may overlap an input.
 *
 * An operand with a value for each row has the logits' shape, with the axis as 1 or left out.
 *
 * A _workspace_size function gives the scratch that its call takes, and does not look at `data`. */
#ifndef ISOBIT_SOFTMAX_H
#define ISOBIT_SOFTMAX_H

#include <isobit/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Queues y = e^x / sum(e^x). A row is all NaN if it has a NaN or +inf, or has only -inf. */
ISO_API iso_status iso_softmax(iso_stream *stream, const iso_tensor *y, const iso_tensor *x,
                               int axis);
ISO_API iso_status iso_softmax_workspace_size(iso_stream *stream, const iso_tensor *y,
                                              const iso_tensor *x, int axis, size_t *bytes);

/** Queues y = x - log(sum(e^x)). The same rows are NaN as in iso_softmax. */
ISO_API iso_status iso_log_softmax(iso_stream *stream, const iso_tensor *y, const iso_tensor *x,
                                   int axis);
ISO_API iso_status iso_log_softmax_workspace_size(iso_stream *stream, const iso_tensor *y,
                                                  const iso_tensor *x, int axis, size_t *bytes);

/** Queues y = log(sum(e^x)), with `axes` and y's shape as for iso_sum.
 *
 * A row with a NaN gives NaN, and any other with +inf gives +inf. A row that is empty or has only
 * -inf gives -inf. */
ISO_API iso_status iso_logsumexp(iso_stream *stream, const iso_tensor *y, const iso_tensor *x,
                                 unsigned axes);
ISO_API iso_status iso_logsumexp_workspace_size(iso_stream *stream, const iso_tensor *y,
                                                const iso_tensor *x, unsigned axes, size_t *bytes);

/** Queues loss = -log_softmax(logits)[target], for each row of at most 2^31 classes.
 *
 * `targets` has any integer dtype. A row whose target equals ignore_index gives +0. Any other
 * target that is negative, or is past the row's end, gives NaN. */
ISO_API iso_status iso_cross_entropy(iso_stream *stream, const iso_tensor *loss,
                                     const iso_tensor *logits, const iso_tensor *targets, int axis,
                                     int64_t ignore_index);
ISO_API iso_status iso_cross_entropy_workspace_size(iso_stream *stream, const iso_tensor *loss,
                                                    const iso_tensor *logits,
                                                    const iso_tensor *targets, int axis,
                                                    int64_t ignore_index, size_t *bytes);

/** Queues dx = y (dy - sum(dy y)), where y came from iso_softmax. */
ISO_API iso_status iso_softmax_backward(iso_stream *stream, const iso_tensor *dx,
                                        const iso_tensor *dy, const iso_tensor *y, int axis);
ISO_API iso_status iso_softmax_backward_workspace_size(iso_stream *stream, const iso_tensor *dx,
                                                       const iso_tensor *dy, const iso_tensor *y,
                                                       int axis, size_t *bytes);

/** Queues dx = dy - e^y sum(dy), where y came from iso_log_softmax. */
ISO_API iso_status iso_log_softmax_backward(iso_stream *stream, const iso_tensor *dx,
                                            const iso_tensor *dy, const iso_tensor *y, int axis);
ISO_API iso_status iso_log_softmax_backward_workspace_size(iso_stream *stream, const iso_tensor *dx,
                                                           const iso_tensor *dy,
                                                           const iso_tensor *y, int axis,
                                                           size_t *bytes);

/** Queues dlogits = (softmax(logits) - 1 at the target) dloss, with a dloss for each row.
 *
 * An ignored row gives +0, whatever it holds. A row whose target is out of range gives NaN. */
ISO_API iso_status iso_cross_entropy_backward(iso_stream *stream, const iso_tensor *dlogits,
                                              const iso_tensor *dloss, const iso_tensor *logits,
                                              const iso_tensor *targets, int axis,
                                              int64_t ignore_index);
ISO_API iso_status iso_cross_entropy_backward_workspace_size(iso_stream *stream,
                                                             const iso_tensor *dlogits,
                                                             const iso_tensor *dloss,
                                                             const iso_tensor *logits,
                                                             const iso_tensor *targets, int axis,
                                                             int64_t ignore_index, size_t *bytes);

#ifdef __cplusplus
}
#endif
#endif
