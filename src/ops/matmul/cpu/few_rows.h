/* A panel of few rows in the fma order. Its time goes to reading b, so b is not packed: a piece of
 * it is loaded into registers, and every row of a uses it there. The runs wait in the first-level
 * cache. */
#pragma once

#include "ops/matmul/cpu/sums.h"

enum { CHAINS = 4 }; /* of fmas that take turns, so that none waits for itself */

/* Continues the runs of `height` rows, for one vector of columns or for two. */
ISO_MATH void continue_rows(int height, vreal (*runs)[VECTORS], const real *a, int64_t pitch,
                            int first, int vectors, const vreal *b, int depth)
{
    vreal run[CHAINS];
    UNROLL
    for (int i = 0; i < height * vectors; i++)
        run[i] = runs[i / vectors][first + i % vectors];
    UNROLL_LONG
    for (int k = 0; k < depth; k++) {
        UNROLL
        for (int i = 0; i < height * vectors; i++)
            run[i] =
                v_fma(v_real(a[i / vectors * pitch + k]), b[k * vectors + i % vectors], run[i]);
    }
    UNROLL
    for (int i = 0; i < height * vectors; i++)
        runs[i / vectors][first + i % vectors] = run[i];
}

ISO_MATH void continue_runs(vreal (*runs)[VECTORS], int64_t rows, const real *a, int64_t pitch,
                            int first, int vectors, const vreal *b, int depth)
{
    const int height = CHAINS / vectors;
    const int64_t grouped = depth > 1 ? rows : 0;
    int64_t i = 0;
    NO_UNROLL
    for (; i + height <= grouped; i += height)
        continue_rows(height, runs + i, a + i * pitch, pitch, first, vectors, b, depth);
    NO_UNROLL
    for (; i < rows; i++)
        continue_rows(1, runs + i, a + i * pitch, pitch, first, vectors, b, depth);
}

/* Adds up to COLUMNS runs of each row to the panel's sums, and sets them to +0 again. */
ISO_MATH void finish_runs(const matmul_panel *p, vreal (*runs)[VECTORS], int64_t column,
                          int64_t count, bool first)
{
    for (int64_t i = 0; i < p->rows; i++) {
        real *sums = (real *)p->sums + i * p->pitch + column;
        add_run(sums, runs[i][0], count, first);
        if (count > WIDTH)
            add_run(sums + WIDTH, runs[i][1], count - WIDTH, first);
        runs[i][0] = runs[i][1] = v_real(0);
    }
}

/* ---- The elements of b's rows follow each other ---- */

ISO_MATH void take_rows_of_b(iso_dtype dtype, int depth, vreal (*runs)[VECTORS], int64_t rows,
                             const real *a, int64_t pitch, const char *from, int64_t stride,
                             int64_t columns)
{
    const int64_t bytes = (int64_t)WIDTH * dtype_bytes(dtype);
    const int64_t ahead = stride * REGISTERS / (columns / COLUMNS > 2 ? 4 : 1);
    vreal b[REGISTERS / 2];
    for (; columns >= COLUMNS; columns -= COLUMNS, from += VECTORS * bytes, runs += rows) {
        const char *row = from;
        UNROLL
        for (int k = 0; k < depth; k++, row = opaque_address(address_ahead(row, stride))) {
            UNROLL
            for (int v = 0; v < VECTORS; v++) {
                b[k * VECTORS + v] = (vreal)load_widened(dtype, row + v * bytes);
                if (v * bytes % 64 == 0)
                    __builtin_prefetch(address_ahead(row, ahead + v * bytes));
            }
        }
        continue_runs(runs, rows, a, pitch, 0, VECTORS, b, depth);
    }
    NO_UNROLL
    for (int v = 0; columns > 0; v++, columns -= WIDTH) {
        const char *row = from + v * bytes;
        UNROLL
        for (int k = 0; k < depth; k++, row = opaque_address(address_ahead(row, stride))) {
            b[k] = (vreal)load_widened_part(dtype, row, min_i64(columns, WIDTH));
            __builtin_prefetch(address_ahead(row, ahead));
        }
        continue_runs(runs, rows, a, pitch, v, 1, b, depth);
    }
}

ISO_MATH void multiply_by_rows(iso_dtype dtype, const matmul_panel *p)
{
    enum { DEPTH = REGISTERS / 2 / VECTORS };
    const int64_t stride = p->work->plan.b.k_stride * dtype_bytes(dtype);
    const int64_t pitch = round_up(min_i64(p->depth, MATMUL_RUN), WIDTH);
    const int64_t rows = p->rows;
    const int64_t columns = p->columns;
    vreal(*runs)[VECTORS] = p->room;
    real *a = (real *)p->room + rows * round_up(columns, COLUMNS);
    memset(runs, 0, (size_t)(a - (real *)p->room) * sizeof(real));
    for (int64_t first = 0; first < p->depth; first += MATMUL_RUN) {
        const int64_t depth = min_i64(MATMUL_RUN, p->depth - first);
        const char *b = p->b + first * stride;
        pack_rows(a, pitch, p, 0, rows, first, depth);
        int64_t k = 0;
        for (; k + DEPTH <= depth; k += DEPTH)
            take_rows_of_b(dtype, DEPTH, runs, rows, a + k, pitch, b + k * stride, stride, columns);
        for (; k < depth; k++)
            take_rows_of_b(dtype, 1, runs, rows, a + k, pitch, b + k * stride, stride, columns);
        for (int64_t j = 0; j < columns; j += COLUMNS)
            finish_runs(p, runs + j / COLUMNS * rows, j, columns - j, first == 0);
    }
}

/* ---- The elements of b's columns follow each other, as in a transposed weight ---- */

/* Takes less than a square's length of up to COLUMNS columns. */
ISO_MATH_COLD void take_rest_of_b(const matmul_panel *p, vreal (*runs)[VECTORS], const real *a,
                                  int64_t pitch, int64_t column, int64_t columns, int64_t first,
                                  int64_t depth)
{
    vreal b[VECTORS][2 * LANES];
    pack_columns(b[0], ISO_COUNT(b[0]), p, column, columns, first, depth);
    for (int64_t v = 0; v * WIDTH < columns; v++) {
        for (int64_t i = 0; i < p->rows; i++) {
            vreal run = runs[i][v];
            for (int64_t k = 0; k < depth; k++)
                run = v_fma(v_real(a[i * pitch + k]), b[v][k], run);
            runs[i][v] = run;
        }
    }
}

ISO_MATH void take_square_of_b(iso_dtype dtype, vreal (*runs)[VECTORS], int vector, int64_t rows,
                               const real *a, int64_t pitch, const vf32 *square)
{
    const int length = (int)sizeof(vreal) / dtype_bytes(dtype);
    UNROLL
    for (int first = 0; first < length; first += WIDTH) {
        vreal b[WIDTH];
        UNROLL
        for (int k = 0; k < WIDTH; k++)
            b[k] = (vreal)square_row(dtype, square, first + k);
        continue_runs(runs, rows, a + first, pitch, vector, 1, b, WIDTH);
    }
}

ISO_MATH void multiply_by_columns(iso_dtype dtype, const matmul_panel *p)
{
    /* A square of 16-bit floats makes a chain twice as long, so two of them take turns. */
    const int64_t width = iso_is_half(dtype) ? COLUMNS : WIDTH;
    const int64_t size = dtype_bytes(dtype);
    const int64_t length = (int64_t)sizeof(vreal) / size;
    const int64_t stride = p->work->plan.b.stride * size;
    const int64_t pitch = round_up(min_i64(p->depth, MATMUL_FEW_ROWS_DEPTH), WIDTH) + WIDTH;
    const int64_t rows = p->rows;
    real *a = p->room;
    vreal runs[MATMUL_FEW_ROWS][VECTORS];
    for (int64_t i = 0; i < rows; i++)
        runs[i][0] = runs[i][1] = v_real(0);
    for (int64_t first = 0; first < p->depth; first += MATMUL_FEW_ROWS_DEPTH) {
        const int64_t depth = min_i64(MATMUL_FEW_ROWS_DEPTH, p->depth - first);
        pack_rows(a, pitch, p, 0, rows, first, depth);
        for (int64_t j = 0; j < p->columns; j += width) {
            const int64_t count = min_i64(width, p->columns - j);
            const char *b = p->b + j * stride + first * size;
            for (int64_t k = 0; k < depth;) {
                const bool starts = first + k == 0;
                const int64_t end = min_i64(k + MATMUL_RUN, depth);
                for (; k + length <= end; k += length) {
                    const int64_t ahead = square_ahead(k * size, depth * size, width * stride);
                    NO_UNROLL
                    for (int64_t at = 0; at < count; at += WIDTH) {
                        vf32 square[LANES];
                        load_square(square, dtype, b + at * stride + k * size, stride, count - at,
                                    sizeof(vf32), ahead);
                        take_square_of_b(dtype, runs, at > 0, rows, a + k, pitch, square);
                    }
                }
                if (k < end)
                    take_rest_of_b(p, runs, a + k, pitch, j, count, first + k, end - k);
                finish_runs(p, runs, j, count, starts);
                k = end;
            }
        }
    }
}

ISO_MATH void multiply_few_rows_of(iso_dtype dtype, const matmul_panel *p)
{
    if (p->work->plan.b.stride == 1)
        multiply_by_rows(dtype, p);
    else
        multiply_by_columns(dtype, p);
}

/* One of b's strides is 1. */
static void multiply_few_rows(const matmul_panel *p)
{
    if (REAL_BITS == 64 || p->work->plan.dtype == ISO_F32)
        multiply_few_rows_of(REAL_DTYPE, p);
    else if (p->work->plan.dtype == ISO_BF16)
        multiply_few_rows_of(ISO_BF16, p);
    else
        multiply_few_rows_of(ISO_F16, p);
}
