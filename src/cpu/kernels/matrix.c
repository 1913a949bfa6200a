#include "cpu/kernels/matrix.h"

#include "cpu/elements.h"
#include "cpu/kernels/prefetch.h"
#include "runtime/dtype.h"
#include "runtime/sizes.h"

#include <stdlib.h>

enum {
    ROWS_AHEAD = 16,
    LEAST_TRANSPOSED = 2 * LANES /* fewer elements of a square are quicker one by one */
};

/* The values in a vector. */
ISO_MATH int64_t width_of(iso_dtype dtype) { return dtype == ISO_F64 ? LANES / 2 : LANES; }

/* The elements of each row follow each other. */
ISO_MATH void read_rows(iso_dtype dtype, vf32 *to, int64_t row_pitch, int64_t vector_pitch,
                        strided_matrix x)
{
    const int64_t size = dtype_bytes(dtype);
    const int64_t whole = x.columns / width_of(dtype);
    const int rest = (int)(x.columns % width_of(dtype) * size);
    for (int64_t i = 0; i < x.rows; i++) {
        const char *from = (const char *)x.data + i * x.down * size;
        for (int64_t v = 0; v < whole; v++, from += width_of(dtype) * size) {
            prefetch_bytes(from, ROWS_AHEAD * x.down * size, 1);
            to[i * row_pitch + v * vector_pitch] = load_widened(dtype, from);
        }
        if (rest) {
            prefetch_bytes(from, ROWS_AHEAD * x.down * size, 1);
            const vf32 last = v_load_bytes(from, rest);
            to[i * row_pitch + whole * vector_pitch] = load_widened(dtype, &last);
        }
    }
}

/* The rest of these functions read one vector across. */

/* A vector's length of each column, where its elements follow each other. 16-bit floats are
 * transposed in pairs. */
ISO_MATH void read_square(iso_dtype dtype, vf32 *to, int64_t pitch, const char *from,
                          int64_t stride)
{
    vf32 square[LANES];
    v_load_transposed(square, from, stride, dtype == ISO_F64 ? 8 : 4);
    UNROLL
    for (int i = 0; i < width_of(dtype); i++, to += pitch) {
        if (dtype_bytes(dtype) == 2) {
            *to = half_first(dtype, v_bits(square[i]));
            to += pitch;
            *to = half_second(dtype, v_bits(square[i]));
        } else {
            *to = square[i];
        }
    }
}

ISO_MATH void read_columns(iso_dtype dtype, vf32 *to, int64_t pitch, strided_matrix x)
{
    const int64_t size = dtype_bytes(dtype);
    const int64_t width = width_of(dtype);
    const int64_t length = (int64_t)sizeof(vf32) / size;
    const int64_t stride = x.across * size;
    for (int64_t i = 0; i < x.rows; i += length) {
        const char *from = (const char *)x.data + i * size;
        const int64_t rows = min_i64(length, x.rows - i);
        const bool whole = rows == length && x.columns == width;
        vf32 columns[LANES];
        vf32 last_rows[2 * LANES];
        if (whole) {
            UNROLL
            for (int j = 0; j < width; j++)
                prefetch_bytes(from, (width + j) * stride, 1);
        } else {
            for (int j = 0; j < width; j++)
                columns[j] = j < x.columns ? v_load_bytes(from + j * stride, (int)(rows * size))
                                           : v_splat_f32(0);
        }
        read_square(dtype, rows == length ? to + i * pitch : last_rows, rows == length ? pitch : 1,
                    whole ? from : (const char *)columns, whole ? stride : (int64_t)sizeof(vf32));
        for (int64_t row = 0; rows < length && row < rows; row++)
            to[(i + row) * pitch] = last_rows[row];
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
            read_columns(dtype, to, row_pitch, x);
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
