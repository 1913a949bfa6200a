/* A panel of few rows in the fma order. Its time goes to reading b, so b is not packed: a piece of
 * it is loaded into registers, and every row of a uses it there. The runs wait in the first-level
 * cache. `columns` is a multiple of COLUMNS. */
#pragma once

#include "ops/matmul/cpu/sums.h"

/* Continues each row's runs, for one vector of columns or for two. */
ISO_MATH void continue_runs(vreal (*runs)[VECTORS], int64_t rows, const real *a, int64_t pitch,
                            int first, int vectors, const vreal *b, int depth)
{
    NO_UNROLL
    for (int64_t i = 0; i < rows; i++, a += pitch) {
        UNROLL
        for (int v = 0; v < vectors; v++) {
            vreal run = runs[i][first + v];
            UNROLL
            for (int k = 0; k < depth; k++)
                run = v_fma(v_real(a[k]), b[k * vectors + v], run);
            runs[i][first + v] = run;
        }
    }
}

/* Adds COLUMNS runs of each row to the panel's sums, and sets them to +0 again. */
ISO_MATH void finish_runs(const matmul_panel *p, vreal (*runs)[VECTORS], int64_t column, bool first)
{
    for (int64_t i = 0; i < p->rows; i++) {
        UNROLL
        for (int64_t v = 0; v < VECTORS; v++) {
            add_run((real *)p->sums + i * p->pitch + column + v * WIDTH, runs[i][v], WIDTH, first);
            runs[i][v] = v_real(0);
        }
    }
}

/* ---- The elements of b's rows follow each other ---- */

ISO_MATH void take_rows_of_b(iso_dtype dtype, int depth, vreal (*runs)[VECTORS], int64_t rows,
                             const real *a, int64_t pitch, const char *from, int64_t stride,
                             int64_t columns)
{
    const int64_t bytes = (int64_t)WIDTH * dtype_bytes(dtype);
    for (int64_t j = 0; j < columns; j += COLUMNS, from += VECTORS * bytes, runs += rows) {
        vreal b[REGISTERS / 2];
        UNROLL
        for (int k = 0; k < depth; k++) {
            prefetch_bytes(from, (k + 2 * depth) * stride, VECTORS * (int)bytes);
            UNROLL
            for (int v = 0; v < VECTORS; v++)
                b[k * VECTORS + v] = (vreal)load_widened(dtype, from + k * stride + v * bytes);
        }
        continue_runs(runs, rows, a, pitch, 0, VECTORS, b, depth);
    }
}

ISO_MATH void multiply_by_rows(iso_dtype dtype, const matmul_panel *p, int64_t columns)
{
    enum { DEPTH = REGISTERS / 2 / VECTORS };
    const int64_t stride = p->work->plan.b.k_stride * dtype_bytes(dtype);
    const int64_t pitch = round_up(min_i64(p->depth, MATMUL_RUN), WIDTH);
    const int64_t rows = p->rows;
    vreal(*runs)[VECTORS] = p->room;
    real *a = (real *)p->room + rows * columns;
    memset(runs, 0, (size_t)(rows * columns) * sizeof(real));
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
            finish_runs(p, runs + j / COLUMNS * rows, j, first == 0);
    }
}

/* ---- The elements of b's columns follow each other, as in a transposed weight ---- */

/* Takes a vector's length of WIDTH columns. 16-bit floats are transposed in pairs. */
ISO_MATH void take_square_of_b(iso_dtype dtype, vreal (*runs)[VECTORS], int vector, int64_t rows,
                               const real *a, int64_t pitch, const char *from, int64_t stride)
{
    const int halves = iso_is_half(dtype) ? 2 : 1;
    vf32 square[LANES];
    vreal b[LANES];
    v_load_transposed(square, from, stride, sizeof(real));
    UNROLL
    for (int j = 0; j < WIDTH; j++)
        prefetch_bytes(from, (COLUMNS + j) * stride, 1);
    UNROLL
    for (int64_t half = 0; half < halves; half++) {
        UNROLL
        for (int k = 0; k < WIDTH; k++) {
            const vu32 pair = v_bits(square[(half * WIDTH + k) / 2]);
            b[k] = (vreal)(!iso_is_half(dtype) ? square[k]
                           : k % 2             ? half_second(dtype, pair)
                                               : half_first(dtype, pair));
        }
        continue_runs(runs, rows, a + half * WIDTH, pitch, vector, 1, b, WIDTH);
    }
}

/* Takes less than that length, of COLUMNS columns. */
ISO_MATH_COLD void take_rest_of_b(const matmul_panel *p, vreal (*runs)[VECTORS], const real *a,
                                  int64_t pitch, int64_t column, int64_t first, int64_t depth)
{
    vreal b[VECTORS][2 * LANES];
    pack_columns(b[0], ISO_COUNT(b[0]), p, column, COLUMNS, first, depth);
    for (int64_t i = 0; i < p->rows; i++, a += pitch) {
        vreal left = runs[i][0];
        vreal right = runs[i][1];
        for (int64_t k = 0; k < depth; k++) {
            left = v_fma(v_real(a[k]), b[0][k], left);
            right = v_fma(v_real(a[k]), b[1][k], right);
        }
        runs[i][0] = left;
        runs[i][1] = right;
    }
}

ISO_MATH void multiply_by_columns(iso_dtype dtype, const matmul_panel *p, int64_t columns)
{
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
        for (int64_t j = 0; j < columns; j += COLUMNS) {
            const char *b = p->b + j * stride + first * size;
            for (int64_t run = 0; run < depth; run += MATMUL_RUN) {
                const int64_t end = min_i64(run + MATMUL_RUN, depth);
                int64_t k = run;
                for (; k + length <= end; k += length) {
                    NO_UNROLL
                    for (int v = 0; v < VECTORS; v++)
                        take_square_of_b(dtype, runs, v, rows, a + k, pitch,
                                         b + v * stride * WIDTH + k * size, stride);
                }
                if (k < end)
                    take_rest_of_b(p, runs, a + k, pitch, j, first + k, end - k);
                finish_runs(p, runs, j, first + run == 0);
            }
        }
    }
}

ISO_MATH void multiply_few_rows_of(iso_dtype dtype, const matmul_panel *p, int64_t columns)
{
    if (p->work->plan.b.stride == 1)
        multiply_by_rows(dtype, p, columns);
    else
        multiply_by_columns(dtype, p, columns);
}

/* One of b's strides is 1. */
static void multiply_few_rows(const matmul_panel *p, int64_t columns)
{
    if (REAL_BITS == 64)
        multiply_few_rows_of(ISO_F64, p, columns);
    else if (p->work->plan.dtype == ISO_F32)
        multiply_few_rows_of(ISO_F32, p, columns);
    else if (p->work->plan.dtype == ISO_BF16)
        multiply_few_rows_of(ISO_BF16, p, columns);
    else
        multiply_few_rows_of(ISO_F16, p, columns);
}
