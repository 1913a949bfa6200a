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
    VERY_SHALLOW = 4,                        /* a depth */
    A_PITCH = MATMUL_RUN + 64 / sizeof(real) /* so that rows differ in their cache sets */
};

typedef struct tile {
    real *sums;
    int64_t pitch, rows, columns;
    int64_t next; /* how far on the sums of the next tile lie */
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
        prefetch_bytes(t.sums, (i * t.pitch + t.next) * (int64_t)sizeof(real),
                       vectors * (int)sizeof(vreal));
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

/* With so few products, the time goes to writing c. So that goes a whole row at a time. */
ISO_MATH void multiply_rows(int depth, tile t)
{
    for (int64_t i = 0; i < t.rows; i++, t.a += t.a_pitch, t.sums += t.pitch) {
        vreal a[VERY_SHALLOW];
        UNROLL
        for (int k = 0; k < depth; k++)
            a[k] = v_real(t.a[k * t.a_stride]);
        const vreal *b = t.b;
        for (int64_t j = 0;; j += WIDTH, b += depth + 1) {
            vreal run = v_real(0);
            UNROLL
            for (int k = 0; k < depth; k++)
                run = v_fma(a[k], b[k], run);
            __builtin_prefetch(address_ahead(t.sums + j, 512));
            if (j + WIDTH >= t.columns) {
                add_run(t.sums + j, run, t.columns - j, true);
                break;
            }
            add_run(t.sums + j, run, WIDTH, true);
        }
    }
}

static void multiply_very_shallow(tile t)
{
    UNROLL
    for (int depth = 1; depth <= VERY_SHALLOW; depth++)
        if (t.depth == depth)
            multiply_rows(depth, t);
}

/* Across all columns. Meanwhile it asks for the next rows of a, which lie `a_bytes` apart. */
static void multiply_strips(tile t, bool tall, const char *next_a, int64_t a_bytes)
{
    const int64_t height = tall ? ROWS : LOW_CHAINS;
    const vreal *b = t.b;
    real *sums = t.sums;
    const int64_t columns = t.columns;
    for (int64_t row = 0; next_a && !tall && row < height; row++)
        for (int64_t k = 0; k < t.depth; k += 64 / sizeof(real))
            prefetch_bytes(next_a, row * a_bytes + k * (int64_t)sizeof(real), 1);
    for (int64_t j = 0; j < columns; j += COLUMNS) {
        if (next_a && tall && j / COLUMNS < ROWS)
            prefetch_bytes(next_a, j / COLUMNS * a_bytes, MATMUL_RUN * sizeof(real));
        t.sums = sums + j;
        t.columns = columns - j;
        t.b = b + j / WIDTH * (t.depth + 1);
        t.next = t.columns > COLUMNS ? COLUMNS : height * t.pitch - j;
        if (tall && t.rows == ROWS && t.columns > WIDTH)
            multiply_tall_tile(t);
        else
            multiply_low_tiles(t);
    }
}

/* Packing a's rows pays only if many columns use them, for long. */
static void multiply_run(const matmul_panel *p, int64_t k, int64_t depth)
{
    const iso_matmul_side *a = &p->work->plan.a;
    const int64_t size = dtype_bytes(p->work->plan.dtype);
    const int64_t strips = ceil_div(p->columns, COLUMNS);
    const bool tall = strips > 2 && depth > 8 && depth * strips > 128;
    const bool packs = tall || size == 2;
    const bool by_rows = p->depth <= VERY_SHALLOW;
    int64_t height = tall ? ROWS : LOW_CHAINS;
    if (by_rows && !packs)
        height = p->rows;
    _Alignas(64) real packed[MOST_ROWS][A_PITCH];
    pack_columns(p->room, depth + 1, p, 0, p->columns, k, depth);
    for (int64_t i = 0; i < p->rows; i += height) {
        const char *from = p->a + (i * a->stride + k * a->k_stride) * size;
        tile t = {.sums = (real *)p->sums + i * p->pitch,
                  .pitch = p->pitch,
                  .rows = min_i64(height, p->rows - i),
                  .columns = p->columns,
                  .a = packs ? packed[0] : (const real *)from,
                  .a_pitch = packs ? A_PITCH : a->stride,
                  .a_stride = packs ? 1 : a->k_stride,
                  .b = p->room,
                  .depth = depth,
                  .first = k == 0};
        if (packs)
            pack_rows(packed[0], A_PITCH, p, i, t.rows, k, depth);
        const bool more = i + height < p->rows && a->k_stride == 1;
        if (by_rows)
            multiply_very_shallow(t);
        else
            multiply_strips(t, tall, more ? from + height * a->stride * size : NULL,
                            a->stride * size);
    }
}

static void multiply_tiles(const matmul_panel *p)
{
    for (int64_t k = 0; k < p->depth; k += MATMUL_RUN)
        multiply_run(p, k, min_i64(MATMUL_RUN, p->depth - k));
}
