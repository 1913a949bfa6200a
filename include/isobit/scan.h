/* Cumulative sums in one defined order. */
#ifndef ISOBIT_SCAN_H
#define ISOBIT_SCAN_H

#include <isobit/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum iso_scan_flag {
    ISO_SCAN_EXCLUSIVE = 1, /**< Move the sums one place on, after a +0. */
    ISO_SCAN_REVERSE = 2    /**< Sum from the far end: flip, scan, flip. */
} iso_scan_flag;

/** Queues y = the running sum of x along `axis`.
 *
 * y has x's dtype or a wider one of its kind: float, complex, or integer, of
 * either sign. A bool counts as 0 or 1, into any integer type. Sums are kept in
 * y's dtype, except that ISO_F16 and ISO_BF16 add in ISO_F32 and round once.
 * Integers wrap.
 *
 * A negative axis counts from the end. `flags` is 0 or a union of iso_scan_flag.
 * y has x's shape and may be x itself, but may not otherwise overlap it. On
 * every device, each line of n values gets the bits of
 *
 *     for (h = 1; h < n; h *= 2)
 *         for (s = h; s < n; s += 2 * h)
 *             for (i = s; i < min(s + h, n); i++)
 *                 y[i] += y[s - 1];
 */
ISO_API iso_status iso_cumsum(iso_stream *stream, const iso_tensor *y, const iso_tensor *x,
                              int axis, unsigned flags);

/** The scratch that iso_cumsum takes for these arguments. `data` is not looked at. */
ISO_API iso_status iso_cumsum_workspace_size(iso_stream *stream, const iso_tensor *y,
                                             const iso_tensor *x, int axis, unsigned flags,
                                             size_t *bytes);

#ifdef __cplusplus
}
#endif
#endif
