/* Reads a block of a strided matrix of floats into vectors. */
#pragma once

#include "cpu/kernels/kernel.h"
#include "lanes/matrix.h"
#include "math/floats.h"

/* Element (i, j) is data[i * down + j * across]. */
typedef struct strided_matrix {
    const void *data;
    iso_dtype dtype;
    int64_t down, across, rows, columns;
} strided_matrix;

/* Vector v of row i goes to to[i * row_pitch + v * vector_pitch]. A row's last vector is filled up
 * with zeros. 16-bit floats become float32, and float64 stays as it is. */
void PER_ISA(iso_cpu_read_matrix)(vf32 *to, int64_t row_pitch, int64_t vector_pitch,
                                  const strided_matrix *from);

/* One such vector, from elements that follow each other. */
ISO_MATH vf32 load_widened(iso_dtype dtype, const void *from)
{
#ifdef LANES_LOAD_F16
    if (dtype == ISO_F16)
        return v_load_f16(from);
#endif
    return dtype == ISO_F16 || dtype == ISO_BF16 ? half_first(dtype, v_load_u16(from))
                                                 : v_load(from);
}
