/* Drawing tokens from logits, and finding a row's greatest values. docs/sample.md defines both.
 *
 * No output may overlap another operand. A _workspace_size function gives the scratch that its call
 * takes, and does not look at `data`. */
#ifndef ISOBIT_SAMPLE_H
#define ISOBIT_SAMPLE_H

#include <isobit/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Queues the draw of one token for each row of `logits`. A token depends only on its row's logits,
 * key, position and parameters.
 *
 * `logits` has any real float dtype. Its last axis is a row, of at most 2^23 logits. `tokens` is
 * int32 or int64, in the shape of the other axes. `logprobs` is NULL, or float32 in that shape. It
 * gets the log of the probability that the token was drawn with, after the temperature and cuts.
 *
 * Each later operand broadcasts to the shape of `tokens`. One that is on the CPU and has no axes is
 * a scalar: the call reads it at once, on any stream. All but `keys` may be NULL, for the default.
 *
 *   operand      dtype    default  valid
 *   keys         integer           any; the seed of a philox generator
 *   positions    integer  0        any; the block of that generator
 *   temperature  real     1        finite and at least 0; 0 gives the first greatest logit
 *   top_k        integer  0        at least 0; 0 cuts nothing
 *   top_p        real     1        from 0 to 1
 *   min_p        real     0        from 0 to 1
 *
 * An invalid scalar is refused. A row gives the token -1, and a log-probability of NaN, if it has
 * an invalid parameter, a NaN, or no logit above -inf. */
ISO_API iso_status iso_sample(iso_stream *stream, const iso_tensor *tokens,
                              const iso_tensor *logprobs, const iso_tensor *logits,
                              const iso_tensor *keys, const iso_tensor *positions,
                              const iso_tensor *temperature, const iso_tensor *top_k,
                              const iso_tensor *top_p, const iso_tensor *min_p);
ISO_API iso_status iso_sample_workspace_size(iso_stream *stream, const iso_tensor *tokens,
                                             const iso_tensor *logprobs, const iso_tensor *logits,
                                             const iso_tensor *keys, const iso_tensor *positions,
                                             const iso_tensor *temperature, const iso_tensor *top_k,
                                             const iso_tensor *top_p, const iso_tensor *min_p,
                                             size_t *bytes);

enum { ISO_TOPK_SMALLEST = 1 /**< Takes the least values, from the least up. */ };

/** Queues the k greatest values along `axis`, from the greatest down, and their indices.
 *
 * x has an integer or real float dtype, and at most 2^31 elements along `axis`, which counts from
 * the end if it is negative. The outputs have x's shape, with k along the axis. `values` has x's
 * dtype, and `indices` is int32 or int64. Either may be NULL.
 *
 * The lower index wins a tie. Both zeros are equal, and NaN is above +inf. */
ISO_API iso_status iso_topk(iso_stream *stream, const iso_tensor *values, const iso_tensor *indices,
                            const iso_tensor *x, int axis, unsigned flags);
ISO_API iso_status iso_topk_workspace_size(iso_stream *stream, const iso_tensor *values,
                                           const iso_tensor *indices, const iso_tensor *x, int axis,
                                           unsigned flags, size_t *bytes);

#ifdef __cplusplus
}
#endif
#endif
