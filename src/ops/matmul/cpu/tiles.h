/* A panel in the fma order, for any shape and strides.
 *
 * One run of b's columns is packed, and stays in the second-level cache. A few rows of a at a time,
 * which stay in the first, go across them. A tile's run is summed in registers, and added to the
 * panel's sums in memory. */
#pragma once

#include "ops/matmul/cpu/sums.h"

enum {
    ROWS = REGISTERS == 32 ? 12 : 6,
    LOW_ROWS = ROWS / 3,
    A_PITCH = MATMUL_RUN + 64 / sizeof(real) /* so that rows differ in their cache sets */
};

typedef struct tile {
    real *sums;
    int64_t pitch, rows, columns;
    const vreal *b; /* in strips of depth + 1, for the same reason */
    int64_t depth;
    bool first;
} tile;

ISO_MATH void multiply_tile(int height, int vectors, tile t, real a[ROWS][A_PITCH])
{
    vreal run[ROWS][VECTORS];
    UNROLL
    for (int i = 0; i < height; i++) {
        prefetch_bytes(t.sums, i * t.pitch * (int64_t)sizeof(real),
                       vectors * (int)sizeof(vreal) + 1);
        run[i][0] = run[i][1] = v_real(0);
    }
    _Pragma("GCC unroll 4") for (int64_t k = 0; k < t.depth; k++)
    {
        const vreal left = t.b[k];
        const vreal right = vectors > 1 ? t.b[t.depth + 1 + k] : left;
        UNROLL
        for (int i = 0; i < height; i++) {
            run[i][0] = v_fma(v_real(a[i][k]), left, run[i][0]);
            run[i][1] = v_fma(v_real(a[i][k]), right, run[i][1]);
        }
    }
    UNROLL
    for (int i = 0; i < height; i++) {
        if (i >= t.rows)
            continue;
        add_run(t.sums + i * t.pitch, run[i][0], vectors > 1 ? WIDTH : t.columns, t.first);
        if (vectors > 1)
            add_run(t.sums + i * t.pitch + WIDTH, run[i][1], t.columns - WIDTH, t.first);
    }
}

/* Of the columns from `column` on. */
static void multiply_tiles(const matmul_panel *p, int64_t column, int64_t columns)
{
    const iso_matmul_plan *plan = &p->work->plan;
    const int64_t size = dtype_bytes(plan->dtype);
    _Alignas(64) real a[ROWS][A_PITCH];
    for (int64_t k = 0; k < p->depth; k += MATMUL_RUN) {
        const int64_t depth = min_i64(MATMUL_RUN, p->depth - k);
        pack_columns(p->room, depth + 1, p, column, columns, k, depth);
        for (int64_t i = 0; i < p->rows; i += ROWS) {
            const int64_t rows = min_i64(ROWS, p->rows - i);
            pack_rows(a[0], A_PITCH, p, i, rows, k, depth);
            for (int64_t row = rows; row < (rows > LOW_ROWS ? ROWS : LOW_ROWS); row++)
                for (int64_t at = 0; at < depth; at += WIDTH)
                    v_store(&a[row][at], v_splat_f32(0));
            for (int64_t j = 0; j < columns; j += COLUMNS) {
                if (j / COLUMNS < ROWS && i + ROWS < p->rows)
                    prefetch_bytes(
                        p->a,
                        ((i + ROWS + j / COLUMNS) * plan->a.stride + k * plan->a.k_stride) * size,
                        MATMUL_RUN * sizeof(real));
                const tile t = {
                    (real *)p->sums + i * p->pitch + column + j,      p->pitch, rows,  columns - j,
                    (const vreal *)p->room + j / WIDTH * (depth + 1), depth,    k == 0};
                if (t.columns > WIDTH)
                    rows > LOW_ROWS ? multiply_tile(ROWS, 2, t, a)
                                    : multiply_tile(LOW_ROWS, 2, t, a);
                else
                    rows > LOW_ROWS ? multiply_tile(ROWS, 1, t, a)
                                    : multiply_tile(LOW_ROWS, 1, t, a);
            }
        }
    }
}
