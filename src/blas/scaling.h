/* output = beta * output, which is all that a routine does when alpha is 0 or its sums are empty.
 * For the host and for GPUs. The includer supplies the lanes. */
#pragma once

#include "blas/values.h"

typedef enum blas_triangle { BLAS_WHOLE, BLAS_UPPER, BLAS_LOWER } blas_triangle;

typedef struct blas_scaling_args {
    /* The output: a batch of matrices by columns. A vector is one row. */
    void *data;
    int64_t rows, columns, leading, batch, batch_stride;
    iso_dtype dtype;
    bool indirect;  /* `data` is an array of addresses */
    bool hermitian; /* and complex, so the diagonal is made real */
    blas_triangle triangle;

    iso_dtype alpha_dtype, beta_dtype;
    const void *alpha; /* on a GPU; if set, a kernel acts only when it is 0 */
    const void *beta;  /* on a GPU; if NULL, it is host_beta */
    blas_value host_beta;
    void *saved; /* if set, the output's earlier values, without gaps */
    uint32_t blocks;
} blas_scaling_args;

/* For real vectors, with alpha on the GPU. x and y point at their first elements. */
typedef struct blas_axpy_args {
    void *y;
    const void *x, *alpha;
    int64_t y_stride, x_stride;
    uint32_t count, blocks;
    iso_dtype dtype;
} blas_axpy_args;

enum { BLAS_AXPY_BATCH = 4 }; /* the elements that a thread has in flight */

ISO_MATH char *element_at(const blas_scaling_args *args, int64_t matrix, int64_t column,
                          int64_t row)
{
    char *first = args->indirect
                      ? ((char *const *)args->data)[matrix]
                      : (char *)args->data + matrix * args->batch_stride * dtype_bytes(args->dtype);
    return first + (column * args->leading + row) * dtype_bytes(args->dtype);
}

/* A beta of 0 does not read the element, and a real beta multiplies each part alone. int32 wraps.
 * As in the reference BLAS, callers leave the output as it is when beta is 1. */
ISO_MATH void scale_element(iso_dtype dtype, void *to, const void *from, blas_value beta,
                            bool is_real)
{
    if (dtype == ISO_I32) {
        *(uint32_t *)to = (uint32_t)(int32_t)beta.real * *(const uint32_t *)from;
        return;
    }
    blas_value x = value_of(0, 0);
    if (!is_zero(beta)) {
        x = load_value(dtype, from);
        x = beta.imag == 0 ? value_of(beta.real * x.real, beta.real * x.imag) : product(beta, x);
    }
    store_value(dtype, to, value_of(x.real, is_real ? 0 : x.imag));
}
