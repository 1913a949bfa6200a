/* A matrix product in one defined order. */
#ifndef ISOBIT_MATMUL_H
#define ISOBIT_MATMUL_H

#include <isobit/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Queues c = a b, for a (..., m, k), b (..., k, n) and c (..., m, n).
 *
 * Each element depends only on its row of a and its column of b: it has the same
 * bits on every device, alone or in any batch. docs/matmul.md defines the order.
 *
 * a and b have one real float dtype. So has c, which may be float32 if they have
 * 16 bits. The leading axes of a and b broadcast to those of c, as in NumPy.
 * c may not overlap them. k is at most 2^37. */
ISO_API iso_status iso_matmul(iso_stream *stream, const iso_tensor *c, const iso_tensor *a,
                              const iso_tensor *b);

/** The scratch that iso_matmul takes for these views, on the CPU with the present
 * number of threads or fewer. `data` is not looked at. */
ISO_API iso_status iso_matmul_workspace_size(iso_stream *stream, const iso_tensor *c,
                                             const iso_tensor *a, const iso_tensor *b,
                                             size_t *bytes);

#ifdef __cplusplus
}
#endif
#endif
