#include "cpu/kernels/matrix.h"

#include "cpu/elements.h"
#include "cpu/kernels/prefetch.h"
#include "runtime/dtype.h"
#include "runtime/sizes.h"

#include <stdlib.h>

enum {
    ROWS_AHEAD = 16,
    NEAR_LINES = 1024,           /* bytes apart: then the next ones are asked for */
    LEAST_TRANSPOSED = 3 * LANES /* fewer elements of a square are quicker one by one */
};

/* The values in a vector. */
ISO_MATH int64_t width_of(iso_dtype dtype) { return dtype == ISO_F64 ? LANES / 2 : LANES; }

/* The elements of each row follow each other. */
ISO_MATH void read_rows(iso_dtype dtype, vf32 *to, int64_t row_pitch, int64_t vector_pitch,
                        strided_matrix x)
{
    const int64_t size = dtype_bytes(dtype);
    const int64_t whole = x.columns / width_of(dtype);
    const int64_t rest = x.columns % width_of(dtype);
    const int64_t ahead = (whole > 4 ? 4 : ROWS_AHEAD) * x.down * size;
    for (int64_t i = 0; i < x.rows; i++) {
        const char *from = (const char *)x.data + i * x.down * size;
        for (int64_t v = 0; v < whole; v++, from += width_of(dtype) * size) {
            __builtin_prefetch(address_ahead(from, ahead));
            to[i * row_pitch + v * vector_pitch] = load_widened(dtype, from);
        }
        if (rest) {
            __builtin_prefetch(address_ahead(from, ahead));
            to[i * row_pitch + whole * vector_pitch] = load_widened_part(dtype, from, rest);
        }
    }
}

/* The rest of these functions read one vector across. */

/* The elements of each column follow each other. If these are the `last` columns, the caller is
 * likely to go on down them. */
ISO_MATH void read_columns(iso_dtype dtype, vf32 *to, int64_t pitch, strided_matrix x, bool last)
{
    const int64_t size = dtype_bytes(dtype);
    const int length = (int)((int64_t)sizeof(vf32) / size);
    const int64_t stride = x.across * size;
    const int64_t line = last ? INT32_MAX : x.rows * size;
    for (int64_t i = 0; i < x.rows; i += length) {
        const char *from = (const char *)x.data + i * size;
        const int64_t ahead = llabs(stride) <= NEAR_LINES
                                  ? width_of(dtype) * stride
                                  : square_ahead(i * size, line, width_of(dtype) * stride);
        const int64_t rows = x.rows - i;
        vf32 square[LANES];
        if (rows >= length)
            load_square(square, dtype, from, stride, x.columns, sizeof(vf32), ahead);
        else
            load_square(square, dtype, from, stride, x.columns,
                        (int)(rows * size) & (int)(sizeof(vf32) - 1), ahead);
        UNROLL
        for (int row = 0; row < length; row++) {
            if (row >= rows)
                break;
            *to = square_row(dtype, square, row);
            to = (vf32 *)opaque_address(address_ahead(to, pitch * (int64_t)sizeof *to));
        }
    }
}

/* A 16-bit float waits in the low half of its lane until all are there. */
ISO_MATH void read_elements(iso_dtype dtype, vf32 *to, int64_t pitch, strided_matrix x)
{
    const int64_t size = dtype_bytes(dtype);
    const int64_t lane = size == 2 ? 2 : 1;
    const char *from = x.data;
    for (int64_t i = 0; x.columns < width_of(dtype) && i < x.rows; i++)
        to[i * pitch] = v_splat_f32(0);
    if (x.columns > 2 && (x.rows <= 2 || llabs(x.across) < llabs(x.down))) {
        for (int64_t i = 0; i < x.rows; i++)
            copy_each((char *)(to + i * pitch), lane, from + i * x.down * size, x.across, x.columns,
                      size);
    } else {
        for (int64_t j = 0; j < x.columns; j++)
            copy_each((char *)to + j * lane * size, pitch * width_of(dtype) * lane,
                      from + j * x.across * size, x.down, x.rows, size);
    }
    for (int64_t i = 0; size == 2 && i < x.rows; i++)
        to[i * pitch] = half_first(dtype, v_bits(to[i * pitch]));
}

ISO_MATH void read_matrix(iso_dtype dtype, vf32 *to, int64_t row_pitch, int64_t vector_pitch,
                          const strided_matrix *from)
{
    strided_matrix x = *from;
    if (x.across == 1) {
        read_rows(dtype, to, row_pitch, vector_pitch, x);
        return;
    }
    for (int64_t j = 0; j < from->columns; j += width_of(dtype), to += vector_pitch) {
        x.data = (const char *)from->data + j * x.across * dtype_bytes(dtype);
        x.columns = min_i64(width_of(dtype), from->columns - j);
        if (x.down == 1 &&
            x.columns * min_i64(x.rows, LANES) * LANES >= LEAST_TRANSPOSED * width_of(dtype))
            read_columns(dtype, to, row_pitch, x, j + x.columns == from->columns);
        else
            read_elements(dtype, to, row_pitch, x);
    }
}

void PER_ISA(iso_cpu_read_matrix)(vf32 *to, int64_t row_pitch, int64_t vector_pitch,
                                  const strided_matrix *from)
{
    if (from->dtype == ISO_F32)
        read_matrix(ISO_F32, to, row_pitch, vector_pitch, from);
    else if (from->dtype == ISO_BF16)
        read_matrix(ISO_BF16, to, row_pitch, vector_pitch, from);
    else if (from->dtype == ISO_F16)
        read_matrix(ISO_F16, to, row_pitch, vector_pitch, from);
    else
        read_matrix(ISO_F64, to, row_pitch, vector_pitch, from);
}
