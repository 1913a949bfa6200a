/* Lets a program put its own BLAS behind iso_blas_*. */
#ifndef ISOBIT_BLAS_TABLE_H
#define ISOBIT_BLAS_TABLE_H

#include <isobit/gemm.h>

#ifdef __cplusplus
extern "C" {
#endif

/** On a real dtype, a Hermitian or conjugating routine is its real counterpart. A table
 * never sees copy, iamax, iamin, or a call that only scales its output because alpha or k is 0. */
typedef enum iso_blas_routine {
    ISO_BLAS_ASUM = 1,
    ISO_BLAS_NRM2,
    ISO_BLAS_DOTU,
    ISO_BLAS_DOTC,
    ISO_BLAS_AXPY,
    ISO_BLAS_SCAL,
    ISO_BLAS_REAL_SCAL, /**< With a real alpha. */
    ISO_BLAS_SWAP,
    ISO_BLAS_ROT,   /**< alpha and beta are c and s. */
    ISO_BLAS_ROTM,  /**< a has the parameters. */
    ISO_BLAS_ROTG,  /**< result is s. */
    ISO_BLAS_ROTMG, /**< a, b, c, alpha and result are d1, d2, x1, y1 and the parameters. */
    ISO_BLAS_GEMV,
    ISO_BLAS_GBMV,
    ISO_BLAS_HEMV,
    ISO_BLAS_HBMV,
    ISO_BLAS_HPMV,
    ISO_BLAS_TRMV,
    ISO_BLAS_TRSV,
    ISO_BLAS_TBMV,
    ISO_BLAS_TBSV,
    ISO_BLAS_TPMV,
    ISO_BLAS_TPSV,
    ISO_BLAS_GERU,
    ISO_BLAS_GERC,
    ISO_BLAS_HER,
    ISO_BLAS_HPR,
    ISO_BLAS_HER2,
    ISO_BLAS_HPR2,
    ISO_BLAS_GEMM,
    ISO_BLAS_HEMM,
    ISO_BLAS_SYMM,
    ISO_BLAS_HERK,
    ISO_BLAS_SYRK,
    ISO_BLAS_HER2K,
    ISO_BLAS_SYR2K,
    ISO_BLAS_TRMM,
    ISO_BLAS_TRSM
} iso_blas_routine;

typedef struct iso_blas_array {
    void *data;
    int64_t leading;      /**< A leading dimension, or an increment, which may be negative. */
    int64_t batch_stride; /**< For gemm; not negative. */
} iso_blas_array;

/** A checked call in BLAS's column-major terms. Every integer but the batch strides fits in
 * 32 bits. c is the array that is written, and a and b are the others, in BLAS's order; swap
 * and the rotations write b and c. Later versions may add fields at the end. */
typedef struct iso_blas_call {
    size_t size;
    iso_blas_routine routine;
    iso_dtype dtype;
    int32_t scalars_on_device; /**< Whether alpha, beta, result and parameters are GPU memory. */
    int32_t op_a, op_b;        /**< 0 as it is, 1 transposed, 2 conjugated too. */
    int32_t lower, unit, right;
    int64_t m, n, k, kl, ku;
    const void *alpha, *beta;
    iso_blas_array a, b, c;
    void *result;

    /* For gemm alone. */
    iso_dtype c_dtype;
    iso_blas_compute compute;
    int64_t batch;
    int32_t indirect;                    /**< Whether each `data` is an array of addresses. */
    const iso_gemm_algorithm *algorithm; /**< NULL for the default. */
    void *workspace;                     /**< The built-in library's. */
} iso_blas_call;

typedef struct iso_blas_table {
    size_t size; /**< sizeof(iso_blas_table) */
    const char *name;
    void *context;
    /** Queues the call on iso_stream_native(stream), with its GPU current. It may not run
     * operators on that stream. ISO_ERR_UNSUPPORTED leaves the call to the built-in library. */
    iso_status (*run)(void *context, iso_stream *stream, const iso_blas_call *call);
} iso_blas_table;

/** Sends later calls on devices of `kind` to `table`, which must outlive them.
 * NULL restores the built-in library. */
ISO_API iso_status iso_blas_register(iso_device_kind kind, const iso_blas_table *table);

#ifdef __cplusplus
}
#endif
#endif
