/* A panel in the fma order, for any shape and strides.
 *
 * One run of b's columns is packed, and stays in the second-level cache. A few rows of a at a time,
 * which stay in the first, go across them. A tile's run is summed in registers, and added to the
 * panel's sums in memory. */
#pragma once

#include "ops/matmul/cpu/sums.h"

enum {
    ROWS = REGISTERS == 32 ? 12 : 6, /* of a tall tile, which reads packed rows */
    LOW_CHAINS = 8,                  /* of a low one, which reads them wherever they lie */
    MOST_ROWS = ROWS > LOW_CHAINS ? ROWS : LOW_CHAINS,
    SHALLOW = 32,
    A_PITCH = MATMUL_RUN + 64 / sizeof(real) /* so that rows differ in their cache sets */
};

typedef struct tile {
    real *sums;
    int64_t pitch, rows, columns;
    const real *a;
    int64_t a_pitch, a_stride;
    const vreal *b; /* in strips of depth + 1, for the same reason */
    int64_t depth;
    bool first;
} tile;

/* Past the last row, a tile does that row again. */
ISO_MATH void multiply_tile(int height, int vectors, tile t)
{
    vreal run[MOST_ROWS][VECTORS];
    const real *a[MOST_ROWS];
    UNROLL
    for (int i = 0; i < height; i++) {
        a[i] = t.a + min_i64(i, t.rows - 1) * t.a_pitch;
        run[i][0] = run[i][1] = v_real(0);
    }
    _Pragma("GCC unroll 2") for (int64_t k = 0; k < t.depth; k++)
    {
        const vreal left = t.b[k];
        const vreal right = vectors > 1 ? t.b[t.depth + 1 + k] : left;
        UNROLL
        for (int i = 0; i < height; i++) {
            run[i][0] = v_fma(v_real(a[i][k * t.a_stride]), left, run[i][0]);
            run[i][1] = v_fma(v_real(a[i][k * t.a_stride]), right, run[i][1]);
        }
    }
    UNROLL
    for (int i = 0; i < height; i++) {
        if (i >= t.rows)
            break;
        add_run(t.sums + i * t.pitch, run[i][0], vectors > 1 ? WIDTH : t.columns, t.first);
        if (vectors > 1)
            add_run(t.sums + i * t.pitch + WIDTH, run[i][1], t.columns - WIDTH, t.first);
    }
}

ISO_MATH void multiply_tall_tile(tile t)
{
    t.rows = ROWS;
    t.a_pitch = A_PITCH;
    t.a_stride = 1;
    UNROLL
    for (int i = 0; i < ROWS; i++)
        prefetch_bytes(t.sums, i * t.pitch * (int64_t)sizeof(real), COLUMNS * sizeof(real) + 1);
    multiply_tile(ROWS, VECTORS, t);
}

ISO_MATH void multiply_low_tiles(tile t)
{
    for (;;) {
        const int64_t height = t.columns > WIDTH ? LOW_CHAINS / VECTORS : LOW_CHAINS;
        t.columns > WIDTH ? multiply_tile(LOW_CHAINS / VECTORS, VECTORS, t)
                          : multiply_tile(LOW_CHAINS, 1, t);
        if (t.rows <= height)
            return;
        t.rows -= height;
        t.a += height * t.a_pitch;
        t.sums += height * t.pitch;
    }
}

/* Packing a's rows pays only if many columns use them, for long. */
static void multiply_tiles(const matmul_panel *p)
{
    const iso_matmul_plan *plan = &p->work->plan;
    const iso_matmul_side *a = &plan->a;
    const int64_t size = dtype_bytes(plan->dtype);
    const int64_t strips = ceil_div(p->columns, COLUMNS);
    _Alignas(64) real packed[MOST_ROWS][A_PITCH];
    for (int64_t k = 0; k < p->depth; k += MATMUL_RUN) {
        const int64_t depth = min_i64(MATMUL_RUN, p->depth - k);
        const bool tall = strips > 2 && depth > SHALLOW;
        const bool packs = tall || size == 2 || (a->k_stride != 1 && depth > SHALLOW);
        const int64_t height = tall ? ROWS : LOW_CHAINS;
        pack_columns(p->room, depth + 1, p, 0, p->columns, k, depth);
        for (int64_t i = 0; i < p->rows; i += height) {
            const char *from = p->a + (i * a->stride + k * a->k_stride) * size;
            tile t = {.pitch = p->pitch,
                      .rows = min_i64(height, p->rows - i),
                      .a = packs ? packed[0] : (const real *)from,
                      .a_pitch = packs ? A_PITCH : a->stride,
                      .a_stride = packs ? 1 : a->k_stride,
                      .depth = depth,
                      .first = k == 0};
            if (packs)
                pack_rows(packed[0], A_PITCH, p, i, t.rows, k, depth);
            for (int64_t strip = 0; strip < strips; strip++) {
                if (tall && strip < ROWS && a->k_stride == 1)
                    prefetch_bytes(from, (ROWS + strip) * a->stride * size,
                                   MATMUL_RUN * sizeof(real));
                t.sums = (real *)p->sums + i * p->pitch + strip * COLUMNS;
                t.columns = p->columns - strip * COLUMNS;
                t.b = (const vreal *)p->room + strip * VECTORS * (depth + 1);
                if (tall && t.rows == ROWS && t.columns > WIDTH)
                    multiply_tall_tile(t);
                else
                    multiply_low_tiles(t);
            }
        }
    }
}
