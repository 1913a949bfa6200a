/* Attention, and its gradients. docs/attention.md defines them.
 *
 *   q    (batch, heads, queries, size)          size and value size are from 1 to 256
 *   k    (batch, key heads, slots, size)        key heads divides heads
 *   v    (batch, key heads, slots, value size)  queries and slots are at most 2^30
 *   y    (batch, heads, queries, value size)
 *   lse  (batch, heads, queries)
 *
 * q, k and v have one real float dtype. The work is done in float32, or in float64 if they are
 * that. lse has the work's dtype. Each other output has the work's dtype or that of q. No output
 * may overlap anything.
 *
 * A _workspace_size function gives the scratch that its call takes, on the CPU with the present
 * number of threads or fewer. It does not look at `data`. */
#ifndef ISOBIT_ATTENTION_H
#define ISOBIT_ATTENTION_H

#include <isobit/matmul.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Which keys a query sees. Zeros are the defaults, as is a null pointer.
 *
 * The tensors are on the stream's device, and a call does not wait for their values. So a graph
 * can be replayed while they change. Any values are safe: a key whose slot or page does not exist
 * is hidden. starts, lengths and pages are int32 or int64. */
typedef struct iso_attention_options {
    size_t size; /**< sizeof(iso_attention_options) */
    iso_order order;

    /** If not 0, no query sees a key after its own. The last query's own key is the sequence's
     * last, and the other queries count back from there. */
    int32_t causal;

    /** If not 0, a query sees only keys that are less than this far from its own. */
    int64_t window;

    /** It broadcasts to (batch, heads, queries, slots). A bool mask hides a key where it is false.
     * A float mask, no wider than the work, is added to the scaled scores. It hides a key where it
     * is -inf, or its dtype's lowest finite value. */
    const iso_tensor *mask;

    /** (batch): the slot of each sequence's first key. It is negative if the cache has dropped its
     * first keys. The order of the sums counts from it. Without it, that order counts from the
     * first slot that the mask shows to any query of any head, or else from slot 0. */
    const iso_tensor *starts;

    /** (batch): how many keys each sequence has, from its start, or from slot 0 if there is no
     * `starts`. Without it, each sequence ends with the last slot. */
    const iso_tensor *lengths;

    /** (batch, pages of a sequence). With it, k and v are (pages, key heads, page size, ...), and
     * slot s of sequence b is row s % page size of page pages[b, s / page size]. */
    const iso_tensor *pages;
} iso_attention_options;

/** Queues y = softmax(scale q k' + mask) v. The usual scale is 1 / sqrt(size).
 *
 * A query's result has the same bits on every device. It does not depend on the other queries, on
 * the batch, on padding, or on what a hidden slot holds. So prefill and decode agree.
 *
 * lse may be null. It gets the log of each softmax's denominator. A query that sees no key gives
 * zeros, and an lse of -inf. */
ISO_API iso_status iso_attention(iso_stream *stream, const iso_tensor *y, const iso_tensor *lse,
                                 const iso_tensor *q, const iso_tensor *k, const iso_tensor *v,
                                 double scale, const iso_attention_options *options);
ISO_API iso_status iso_attention_workspace_size(iso_stream *stream, const iso_tensor *y,
                                                const iso_tensor *lse, const iso_tensor *q,
                                                const iso_tensor *k, const iso_tensor *v,
                                                double scale, const iso_attention_options *options,
                                                size_t *bytes);

/** Each has the shape of the tensor that it is named after. All but dy may be null. */
typedef struct iso_attention_gradients {
    size_t size; /**< sizeof(iso_attention_gradients) */

    /** Inputs. dy has the dtype of q, and dlse that of lse. */
    const iso_tensor *dy, *dlse;

    /** Outputs. A slot that no query sees gets zeros. */
    const iso_tensor *dq, *dk, *dv;

    /** An output, for a float mask. It is (batch, heads, queries, slots), whatever the mask's own
     * shape; iso_sum takes it to that shape. */
    const iso_tensor *dmask;
} iso_attention_gradients;

/** Queues the gradients of iso_attention. y and lse are that call's outputs, and the arguments
 * after them are that call's own. There may be no `pages`. */
ISO_API iso_status iso_attention_backward(iso_stream *stream,
                                          const iso_attention_gradients *gradients,
                                          const iso_tensor *y, const iso_tensor *lse,
                                          const iso_tensor *q, const iso_tensor *k,
                                          const iso_tensor *v, double scale,
                                          const iso_attention_options *options);
ISO_API iso_status iso_attention_backward_workspace_size(
    iso_stream *stream, const iso_attention_gradients *gradients, const iso_tensor *y,
    const iso_tensor *lse, const iso_tensor *q, const iso_tensor *k, const iso_tensor *v,
    double scale, const iso_attention_options *options, size_t *bytes);

#ifdef __cplusplus
}
#endif
#endif
