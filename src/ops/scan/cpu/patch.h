/* Cumsum down a few rows of neighbouring columns, in registers. The stack has the totals of the
 * aligned blocks of rows above, one for each set bit of the row's number. */
#pragma once

#include "cpu/cursor.h"
#include "cpu/kernels/prefetch.h"
#include "ops/scan/cpu/lanes.h"

enum { ROW_BITS = 3, ROWS = 1 << ROW_BITS };

/* Rows of sums, in a tensor or in a buffer. */
typedef struct strip {
    sum *at;
    int64_t pitch;
} strip;

/* Integers need no order, so their stack has one total. */
ISO_MATH int stack_depth(int64_t row)
{
    return SUM_FLOAT ? __builtin_popcountll((uint64_t)row) : row > 0;
}

ISO_MATH void add_stack(vsum *v, const vsum *stack, int64_t row)
{
    for (int d = stack_depth(row) - 1; d >= 0; d--)
        add_to_all(v, ROWS, stack[d]);
    canonicalize_nans(v, ROWS);
}

/* Appends a block of `size` rows, a power of two that divides `row`. */
ISO_MATH void push_rows(vsum *stack, int64_t row, int64_t size, vsum total)
{
    int depth = stack_depth(row);
    for (int64_t bit = size; SUM_FLOAT ? row & bit : depth; bit *= 2)
        total += stack[--depth];
    stack[depth] = total;
}

/* One vector of columns, from `row` on. `rows` and `lanes` say how much of it exists. Without y,
 * it only brings the stack up to date. */
ISO_MATH void scan_patch(strip y, strip x, vsum *stack, int64_t row, int rows, int lanes,
                         bool exclusive)
{
    vsum v[ROWS];
    UNROLL
    for (int i = 0; i < ROWS; i++)
        v[i] = i < rows ? s_load_part(x.at + i * x.pitch, lanes) : s_splat(IDENTITY);
    UNROLL
    for (int level = 0; level < ROW_BITS; level++)
        scan_level(v, ROWS, level);
    const vsum total = v[ROWS - 1];
    if (y.at) {
        if (exclusive) {
            UNROLL
            for (int i = ROWS - 1; i > 0; i--)
                v[i] = v[i - 1];
            v[0] = s_splat(row ? IDENTITY : 0);
        }
        add_stack(v, stack, row);
        UNROLL
        for (int i = 0; i < ROWS; i++)
            if (i < rows)
                s_store_part(y.at + i * y.pitch, v[i], lanes);
    }
    push_rows(stack, row, ROWS, total);
}

/* ---- Rows so short that a vector holds several, which follow each other in memory ---- */

typedef struct packing {
    vu32 row;        /* of each lane */
    vu32 same;       /* the lane of its column in the first row */
    int width, rows; /* `rows` is a power of two */
} packing;

static packing packing_of(int width)
{
    packing p = {s_lane_numbers() / (uint32_t)width, s_lane_numbers() % (uint32_t)width, width, 1};
    while (2 * p.rows * width <= SUM_LANES)
        p.rows *= 2;
    return p;
}

/* Each lane gets its column's value in one of the vector's rows. */
ISO_MATH vsum packed_row(const packing *p, vsum v, vu32 row)
{
    return s_pick(v, row * (uint32_t)p->width + p->same);
}

ISO_MATH vsum packed_select(vmask mask, vsum a, vsum b)
{
    return (vsum)v_select(mask, (vf32)a, (vf32)b);
}

/* Scans ROWS vectors among themselves, and gives their total in every row. */
ISO_MATH vsum scan_packed_vectors(const packing *p, vsum *v, bool exclusive, bool starts)
{
    for (uint32_t bit = 1; bit < (uint32_t)p->rows; bit *= 2) {
        const vmask adds = v_equal(p->row & bit, bit);
        UNROLL
        for (int i = 0; i < ROWS; i++)
            v[i] = packed_select(adds, v[i] + packed_row(p, v[i], (p->row & (0 - bit)) - 1), v[i]);
    }
    const vu32 last = v_splat_u32((uint32_t)p->rows - 1);
    UNROLL
    for (int level = 0; level < ROW_BITS; level++) {
        UNROLL
        for (int i = 0; i < ROWS; i++)
            if (i >> level & 1)
                v[i] += packed_row(p, v[(i >> level << level) - 1], last);
    }
    const vsum total = packed_row(p, v[ROWS - 1], last);
    if (exclusive) {
        UNROLL
        for (int i = ROWS - 1; i >= 0; i--)
            v[i] = packed_select(v_equal(p->row, 0),
                                 i ? packed_row(p, v[i - 1], last) : s_splat(starts ? 0 : IDENTITY),
                                 packed_row(p, v[i], p->row - 1));
    }
    return total;
}

/* Rows `first` to `end`, in the manner of scan_patch. */
static void scan_packed(sum *y, const sum *x, int width, vsum *stack, int64_t first, int64_t end,
                        bool exclusive)
{
    const packing p = packing_of(width);
    const int64_t lanes = (int64_t)p.rows * width;
    const int64_t height = (int64_t)ROWS * p.rows;
    for (int64_t row = first; row < end; row += height) {
        const int64_t at = (row - first) * width;
        const int64_t left = (end - row) * width;
        prefetch(x + at, 4096 / (int64_t)sizeof(sum), ROWS * SUM_LANES);
        vsum v[ROWS];
        UNROLL
        for (int i = 0; i < ROWS; i++)
            v[i] = i * lanes < left
                       ? s_load_part(x + at + i * lanes, (int)min_i64(lanes, left - i * lanes))
                       : s_splat(0);
        const vsum total = scan_packed_vectors(&p, v, exclusive, row == 0);
        if (y) {
            add_stack(v, stack, row);
            UNROLL
            for (int i = 0; i < ROWS; i++)
                if (i * lanes < left)
                    s_store_part(y + at + i * lanes, v[i], (int)min_i64(lanes, left - i * lanes));
        }
        push_rows(stack, row, height, total);
    }
}
