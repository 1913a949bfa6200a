/* Chains of the steps of math/tensor_core.h, on packed tiles. They are exact for every input. */
#pragma once

#include "cpu/kernels/kernel.h"
#include "math/tensor_core.h"

/* One step of one row of a. */
typedef struct tensor_core_row {
    float values[TENSOR_CORE_STEP];
    int16_t exponents[TENSOR_CORE_STEP];
} tensor_core_row;

/* One step of LANES columns of b. Each lane of `exponents` has those of two values. */
typedef struct tensor_core_columns {
    vf32 values[TENSOR_CORE_STEP];
    vu32 exponents[TENSOR_CORE_STEP / 2];
} tensor_core_columns;

/* `from` has values of `dtype`, stored as that or as float32. Value k of row or column i is
 * from[i * stride + k * k_stride]. `to` gets all steps of the first row, or of the first LANES
 * columns, and then those of the next. The last step and the last columns are filled up with zeros.
 */
void PER_ISA(iso_tensor_core_pack_rows)(tensor_core_row *to, iso_dtype dtype, iso_dtype stored,
                                        const void *from, int64_t stride, int64_t k_stride,
                                        int64_t rows, int64_t depth);
void PER_ISA(iso_tensor_core_pack_columns)(tensor_core_columns *to, iso_dtype dtype,
                                           iso_dtype stored, const void *from, int64_t stride,
                                           int64_t k_stride, int64_t columns, int64_t depth);

/* Continues the chains in sums[i * pitch + j], for whole vectors of columns. */
void PER_ISA(iso_tensor_core_multiply)(float *sums, int64_t pitch, iso_dtype dtype,
                                       const tensor_core_row *a, int64_t rows,
                                       const tensor_core_columns *b, int64_t columns,
                                       int64_t steps);
