/* Normalizes each row along the last axis, and gives the gradients. docs/norm.md defines them.
 *
 * x is a real float. The work is done in float32, or in float64 if x is that. y, dy and dx have x's
 * shape. They are float64 if x is, and otherwise any of the other three floats. weight, bias,
 * dweight and dbias have the shape of one row, and any float dtype no wider than the work's. Each
 * of those four may be null. eps is rounded to the work's dtype, and must be finite and at least 0.
 *
 * y may be exactly x. No other output may overlap anything.
 *
 * A _workspace_size function gives the scratch that its call takes, and does not look at `data`. */
#ifndef ISOBIT_NORM_H
#define ISOBIT_NORM_H

#include <isobit/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

/** y = (x - mean(x)) / sqrt(var(x) + eps) * weight + bias */
ISO_API iso_status iso_layer_norm(iso_stream *stream, const iso_tensor *y, const iso_tensor *x,
                                  const iso_tensor *weight, const iso_tensor *bias, double eps);
ISO_API iso_status iso_layer_norm_workspace_size(iso_stream *stream, const iso_tensor *y,
                                                 const iso_tensor *x, const iso_tensor *weight,
                                                 const iso_tensor *bias, double eps, size_t *bytes);

/** y = x / sqrt(mean(x^2) + eps) * weight */
ISO_API iso_status iso_rms_norm(iso_stream *stream, const iso_tensor *y, const iso_tensor *x,
                                const iso_tensor *weight, double eps);
ISO_API iso_status iso_rms_norm_workspace_size(iso_stream *stream, const iso_tensor *y,
                                               const iso_tensor *x, const iso_tensor *weight,
                                               double eps, size_t *bytes);

/** The gradients for iso_layer_norm's inputs, from dy, the gradient for its output. */
ISO_API iso_status iso_layer_norm_backward(iso_stream *stream, const iso_tensor *dx,
                                           const iso_tensor *dweight, const iso_tensor *dbias,
                                           const iso_tensor *dy, const iso_tensor *x,
                                           const iso_tensor *weight, double eps);
ISO_API iso_status iso_layer_norm_backward_workspace_size(
    iso_stream *stream, const iso_tensor *dx, const iso_tensor *dweight, const iso_tensor *dbias,
    const iso_tensor *dy, const iso_tensor *x, const iso_tensor *weight, double eps, size_t *bytes);

/** The same for iso_rms_norm. */
ISO_API iso_status iso_rms_norm_backward(iso_stream *stream, const iso_tensor *dx,
                                         const iso_tensor *dweight, const iso_tensor *dy,
                                         const iso_tensor *x, const iso_tensor *weight, double eps);
ISO_API iso_status iso_rms_norm_backward_workspace_size(iso_stream *stream, const iso_tensor *dx,
                                                        const iso_tensor *dweight,
                                                        const iso_tensor *dy, const iso_tensor *x,
                                                        const iso_tensor *weight, double eps,
                                                        size_t *bytes);

#ifdef __cplusplus
}
#endif
#endif
