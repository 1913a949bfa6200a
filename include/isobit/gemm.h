/* The vendor library's matrix product: batches, narrow types, algorithms and tuning.
 * The rules of blas.h hold. */
#ifndef ISOBIT_GEMM_H
#define ISOBIT_GEMM_H

#include <isobit/blas.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The arithmetic of a product. A library may be more exact than it is asked to be.
 *
 *   a and b             c                  compute        alpha and beta
 *   float32, complex64  the same           DEFAULT, TF32  as c
 *   float64, complex128 the same           DEFAULT        as c
 *   float16, bfloat16   the same, float32  DEFAULT        float32
 *   float16             float16            F16            float16
 *   int8                int32, float32     DEFAULT        as c
 *
 * A factor of 8 or 16 bits has at most 2^56 values. On AMD, int8 to float32 gives
 * ISO_ERR_UNSUPPORTED. */
typedef enum iso_blas_compute {
    ISO_COMPUTE_DEFAULT = 0, /**< In the type of alpha and beta. */
    ISO_COMPUTE_TF32 = 1,    /**< Inputs may be cut to 11 bits. */
    ISO_COMPUTE_F16 = 2
} iso_blas_compute;

/** One of a library's ways to run a product. All zeros is its default. Any other holds only
 * for that library's version, and that kind of card. */
typedef struct iso_gemm_algorithm {
    uint64_t opaque[12];
} iso_gemm_algorithm;

/** Zeros are the defaults, as is a null pointer. */
typedef struct iso_gemm_options {
    size_t size;    /**< sizeof(iso_gemm_options) */
    unsigned flags; /**< ISO_BLAS_CONJUGATE, ISO_BLAS_CONJUGATE_B */
    iso_blas_compute compute;
    iso_gemm_algorithm algorithm;
} iso_gemm_options;

/** Queues c = alpha a b + beta c, for a (..., m, k), b (..., k, n) and c (..., m, n).
 * If the algorithm cannot run this problem, the status is ISO_ERR_UNSUPPORTED. */
ISO_API iso_status iso_blas_gemm(iso_stream *stream, const iso_tensor *c, const iso_tensor *a,
                                 const iso_tensor *b, iso_scalar alpha, iso_scalar beta,
                                 const iso_gemm_options *options);

/** The same for matrices that lie anywhere, with the default algorithm.
 *
 * `addresses` is int64 or uint64, of shape (3, count) with rows that have no gaps, on the
 * stream's device. Its rows hold the addresses of the matrices c, a and b, each aligned to 16
 * bytes on a GPU. The views give their layout, and their `data` is not looked at. Nothing is
 * copied, so a layout that would have to be packed is refused. Overlap is not checked. */
ISO_API iso_status iso_blas_gemm_pointers(iso_stream *stream, const iso_tensor *addresses,
                                          const iso_tensor *c, const iso_tensor *a,
                                          const iso_tensor *b, iso_scalar alpha, iso_scalar beta,
                                          const iso_gemm_options *options);

/** The most scratch that either takes for these views. Only the alignment of `data` matters. */
ISO_API iso_status iso_blas_gemm_workspace_size(iso_stream *stream, const iso_tensor *c,
                                                const iso_tensor *a, const iso_tensor *b,
                                                const iso_gemm_options *options, size_t *bytes);

/** Lists up to `*count` algorithms for a problem, the default first, and sets `*count`. */
ISO_API iso_status iso_blas_gemm_algorithms(iso_stream *stream, const iso_tensor *c,
                                            const iso_tensor *a, const iso_tensor *b,
                                            const iso_gemm_options *options,
                                            iso_gemm_algorithm *list, size_t *count);

/* The next three wait, so they are refused during capture. They write to scratch of the output's
 * size, and leave the output as it is. */

/** The seconds that the library takes for one product, with alpha 1 and beta 0. If the
 * algorithm cannot run it, the status is ISO_ERR_UNSUPPORTED. */
ISO_API iso_status iso_blas_gemm_time(iso_stream *stream, const iso_tensor *c, const iso_tensor *a,
                                      const iso_tensor *b, const iso_gemm_options *options,
                                      double *seconds);
ISO_API iso_status iso_blas_gemv_time(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                                      const iso_tensor *x, unsigned flags, double *seconds);

/** The fastest algorithm for a problem: from the cache file, or else by timing each and adding
 * to it. That is the default unless another is clearly faster. `best` may lie in `options`. */
ISO_API iso_status iso_blas_gemm_tune(iso_stream *stream, const iso_tensor *c, const iso_tensor *a,
                                      const iso_tensor *b, const iso_gemm_options *options,
                                      iso_gemm_algorithm *best);

#ifdef __cplusplus
}
#endif
#endif
