/* Adding at indices. docs/index_add.md has the exact definition. */
#ifndef ISOBIT_INDEX_H
#define ISOBIT_INDEX_H

#include <isobit/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Adds slice j of `values` to slice index[j] of x, in place, for each j. Slices are taken along
 * `axis`, which counts from the end if it is negative.
 *
 * The values for one element of x are summed in the order of j, as iso_sum does, and that sum is
 * added to the element. 16-bit floats are added in float32 and rounded once. Integers wrap.
 *
 * `index` is an int32 or int64 vector of at most 2^31 elements. `values` has x's dtype, which is
 * any but bool, and x's shape with the length of `index` along `axis`. Neither may overlap x.
 *
 * If an index is negative or past the end of the axis, x is left as it was. `status` says how that
 * is reported:
 * - If it is NULL, the call gives ISO_ERR_ARGUMENT. So on a GPU it waits for the stream, and a
 *   graph cannot capture it.
 * - Otherwise it is one int64 on the stream's device, and the call does not wait. The work sets it
 *   to 0, or to 1 + j for the first index[j] that is out of range. The caller must read it. */
ISO_API iso_status iso_index_add(iso_stream *stream, const iso_tensor *x, const iso_tensor *index,
                                 const iso_tensor *values, int axis, const iso_tensor *status);

/** The scratch that the call takes. It does not look at `data`. */
ISO_API iso_status iso_index_add_workspace_size(iso_stream *stream, const iso_tensor *x,
                                                const iso_tensor *index, const iso_tensor *values,
                                                int axis, const iso_tensor *status, size_t *bytes);

#ifdef __cplusplus
}
#endif
#endif
