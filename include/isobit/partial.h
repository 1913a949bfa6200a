/* Sums in parts. docs/partial.md defines them.
 *
 * A whole tensor is cut along one axis into shards. A shard's partial sum holds a few totals, from
 * which the whole's iso_sum and iso_cumsum follow bit for bit, however it was cut.
 *
 * A partial is plain bytes on the CPU, with no pointers and any alignment. It may be copied, or
 * sent to a machine of the same byte order. Each is passed with the size of its buffer.
 *
 * On a GPU, a call that takes a stream waits for it, so a graph cannot capture it. A
 * _workspace_size function gives the scratch that its call takes, and does not look at `data`. */
#ifndef ISOBIT_PARTIAL_H
#define ISOBIT_PARTIAL_H

#include <isobit/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Gives a size that holds any partial of a whole whose axis has at most `length` places.
 *
 * `length` is at most 2^40. `columns` is the product of the other extents. `dtype` is the type that
 * sums are kept in: ISO_F32 or ISO_F64. */
ISO_API iso_status iso_partial_size(iso_dtype dtype, int64_t length, int64_t columns, size_t *size);

/** Writes the partial sum of the shard x, which starts at `offset` along the whole's `axis`.
 *
 * x has a real float dtype that is no wider than `dtype`, and may be empty. A negative axis counts
 * from the end. */
ISO_API iso_status iso_partial_sum(iso_stream *stream, void *partial, size_t size, iso_dtype dtype,
                                   const iso_tensor *x, int axis, int64_t offset);
ISO_API iso_status iso_partial_sum_workspace_size(iso_stream *stream, iso_dtype dtype,
                                                  const iso_tensor *x, int axis, int64_t offset,
                                                  size_t *bytes);

/** Merges `other` into `partial`. One must start where the other ends: a gap or an overlap is
 * refused. Any grouping gives the same bytes.
 *
 * As an MPI operation, create it with commute = 0, and give the ranks their shards in order. */
ISO_API iso_status iso_partial_merge(void *partial, size_t size, const void *other,
                                     size_t other_size);

/** Sets y to the whole's sum. The partial must cover the places from 0 to `length`.
 *
 * y has a real float dtype, and any shape with an element for each column, in row-major order. It
 * takes scratch of at most `size` bytes, rounded up to a multiple of 16. */
ISO_API iso_status iso_partial_finish(iso_stream *stream, const iso_tensor *y, const void *partial,
                                      size_t size, int64_t length);

/** Sets y to the shard x's part of the whole's iso_cumsum. The partial covers all before x.
 *
 * x and y are real floats as for iso_cumsum, which must keep their sums in the partial's dtype.
 * `flags` is 0 or ISO_SCAN_EXCLUSIVE. */
ISO_API iso_status iso_cumsum_resume(iso_stream *stream, const iso_tensor *y, const iso_tensor *x,
                                     int axis, unsigned flags, const void *partial, size_t size);
ISO_API iso_status iso_cumsum_resume_workspace_size(iso_stream *stream, const iso_tensor *y,
                                                    const iso_tensor *x, int axis, unsigned flags,
                                                    const void *partial, size_t size,
                                                    size_t *bytes);

#ifdef __cplusplus
}
#endif
#endif
