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

/** The order in which products are added. Each gives the same bits on every device. */
typedef enum iso_order {
    ISO_ORDER_FMA = 0,        /**< Chains of fused multiply-adds, as in iso_matmul. */
    ISO_ORDER_TENSOR_CORE = 1 /**< As the tensor cores of an H100 add. Only for 16-bit floats. */
} iso_order;

/** Zeros are the defaults, as is a null pointer. */
typedef struct iso_matmul_options {
    size_t size; /**< sizeof(iso_matmul_options) */
    iso_order order;

    /** A power of two, up to 65,536, that divides k; 0 means 1. k is cut into this many equal
     * parts. Each is a product of its own, and their unrounded sums are added pairwise. */
    int32_t parts;

    /** It broadcasts to c, and has the dtype of a or of c. It is added to the finished sum, before
     * the one rounding to c's dtype. It may not overlap c. */
    const iso_tensor *bias;

    /** An int32 or int64 vector on the stream's device, with the end of each group. A group starts
     * where the one before it ends. An end below its group's start, or past the axis, is moved to
     * that bound. The call does not wait for these values. The shapes say which axis is cut:
     *
     *   a (m, k), b (groups, k, n), c (m, n)   The rows. Those after the last group become +0.
     *   a (m, k), b (k, n), c (groups, m, n)   k. `parts` must be 1.
     *
     * Each group has the bits of a product of its own. There is no bias. */
    const iso_tensor *group_ends;
} iso_matmul_options;

/** iso_matmul, with options. */
ISO_API iso_status iso_matmul_with(iso_stream *stream, const iso_tensor *c, const iso_tensor *a,
                                   const iso_tensor *b, const iso_matmul_options *options);

/** The scratch that iso_matmul_with takes. Only the alignment of `data` matters. */
ISO_API iso_status iso_matmul_with_workspace_size(iso_stream *stream, const iso_tensor *c,
                                                  const iso_tensor *a, const iso_tensor *b,
                                                  const iso_matmul_options *options, size_t *bytes);

/** Names the way in which a device follows the tensor-core order: "wgmma", "mma.sync" or
 * "emulation". The bits are the same. This may run a short probe on the card. */
ISO_API iso_status iso_tensor_core_method(iso_device device, const char **name);

#ifdef __cplusplus
}
#endif
#endif
