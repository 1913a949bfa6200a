/* Brings views and scalars into the forms that a BLAS takes. */
#pragma once

#include "blas/library.h"

/* A matrix, or a vector as a matrix of one column. */
typedef struct blas_operand {
    const iso_tensor *given;
    bool is_output;
    bool packed;     /* whether `view` lies in scratch */
    iso_tensor view; /* of the given shape, with strides that a BLAS takes */
    bool row_major;  /* a BLAS sees it transposed */
    int64_t leading; /* a matrix's leading dimension, or a vector's increment */
} blas_operand;

typedef struct blas_scalars {
    float host[2];
    const void *alpha, *beta;
    bool on_device;
} blas_scalars;

/* The device, the dtype, the rank, and that each extent fits a BLAS's integers. */
iso_status iso_blas_check_view(const iso_stream *stream, const char *name, const iso_tensor *view,
                               int ndim);

blas_operand iso_blas_operand(const iso_tensor *view, bool is_output);

/* The scratch for the operands that are packed and, if asked, for a scalar. */
size_t iso_blas_scratch_bytes(const blas_operand *operands, int count, bool with_scalar);

iso_status iso_blas_scalars(const iso_stream *stream, iso_scalar alpha, iso_scalar beta,
                            blas_scalars *scalars);

/* A GPU's BLAS takes both scalars from one side, so a lone host value goes to scratch. */
bool iso_blas_scalars_are_split(const blas_scalars *scalars);

/* Copies what needs it into the hold's scratch, and `unpack` copies the output back. */
iso_status iso_blas_pack(const iso_hold *hold, blas_operand *operands, int count,
                         blas_scalars *scalars);
iso_status iso_blas_unpack(iso_stream *stream, const blas_operand *output);
