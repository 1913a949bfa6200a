/* Reads a block of a strided matrix of floats into vectors. */
#pragma once

#include "cpu/kernels/kernel.h"
#include "cpu/kernels/prefetch.h"
#include "lanes/matrix.h"
#include "math/floats.h"
#include "runtime/dtype.h"
#include "runtime/sizes.h"

/* Element (i, j) is data[i * down + j * across]. */
typedef struct strided_matrix {
    const void *data;
    iso_dtype dtype;
    int64_t down, across, rows, columns;
} strided_matrix;

/* Up to so many rows and columns of x, from that row and column on. */
ISO_MATH strided_matrix matrix_piece(const strided_matrix *x, int64_t row, int64_t rows,
                                     int64_t column, int64_t columns)
{
    strided_matrix piece = *x;
    piece.data =
        (const char *)x->data + (row * x->down + column * x->across) * dtype_bytes(x->dtype);
    piece.rows = min_i64(rows, x->rows - row);
    piece.columns = min_i64(columns, x->columns - column);
    return piece;
}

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

/* The same, from fewer elements. */
ISO_MATH vf32 load_widened_part(iso_dtype dtype, const char *from, int64_t count)
{
    const vf32 part = v_load_bytes(from, (int)count * dtype_bytes(dtype));
    return load_widened(dtype, &part);
}

/* A square is a vector's length of each of some lines, which lie `stride` bytes apart. The lines
 * are read side by side, each from its start to its end. Then come the next lines. */
enum { SQUARE_AHEAD = 256 };

/* How far ahead to ask for the lines, `at` bytes into their `length`. */
ISO_MATH int64_t square_ahead(int64_t at, int64_t length, int64_t next_lines)
{
    const int64_t ahead = min_i64(SQUARE_AHEAD, length);
    return at + ahead < length ? ahead : ahead - length + next_lines;
}

/* Transposes the first `bytes` of `lines` lines, and zeros for the rest. 16-bit floats stay in
 * pairs. It asks for what lies `ahead` bytes on, unless that is a constant 0. */
ISO_MATH void load_square(vf32 *to, iso_dtype dtype, const char *from, int64_t stride,
                          int64_t lines, int bytes, int64_t ahead)
{
    const int width = dtype == ISO_F64 ? LANES / 2 : LANES;
    UNROLL
    for (int i = 0; i < width; i++) {
        to[i] = v_splat_f32(0);
        if (i >= lines)
            continue;
        to[i] = bytes == sizeof(vf32) ? v_load(from) : v_load_bytes(from, bytes);
        if (!__builtin_constant_p(ahead) || ahead)
            __builtin_prefetch(address_ahead(from, ahead));
        from = opaque_address(address_ahead(from, stride));
    }
    v_transpose(to, dtype == ISO_F64 ? 8 : 4);
}

/* Row i of a square that has been transposed. */
ISO_MATH vf32 square_row(iso_dtype dtype, const vf32 *square, int i)
{
    if (!iso_is_half(dtype))
        return square[i];
    return i % 2 ? half_second(dtype, v_bits(square[i / 2]))
                 : half_first(dtype, v_bits(square[i / 2]));
}
