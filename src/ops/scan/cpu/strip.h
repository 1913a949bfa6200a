/* Cumsum down a strip of rows, with vectors across neighbouring columns.
 *
 * Each column keeps a stack. It has the totals of the aligned blocks of rows above, one for each
 * set bit of the row's number. A kernel takes ROWS vectors at a time. */
#pragma once

#include "ops/scan/cpu/packed.h"

enum { ROW_BITS = 3, ROWS = 1 << ROW_BITS };

/* Rows of up to this many sums fit a buffer. */
enum { NARROW = BUFFER / ROWS };

/* What a walk down some columns keeps from one strip to the next. */
typedef struct descent {
    vsum *stacks; /* `levels` for each vector of columns */
    int64_t width, levels;
    bool exclusive, packed, prefetches;
    packing packing;
} descent;

static inline int bit_length(int64_t count) { return 64 - __builtin_clzll((uint64_t)count); }

/* Whether rows that follow each other each fit a vector, and may share one. */
static inline bool packs(const iso_scan_plan *plan, int64_t width)
{
    return width <= SUM_LANES && plan->axis.size > ROWS;
}

static inline int64_t stack_levels(const iso_scan_plan *plan)
{
    return SUM_FLOAT ? bit_length(ceil_div(plan->axis.size, ROWS)) : 1;
}

static void open_descent(descent *d, const iso_scan_plan *plan, int64_t width, bool packed,
                         vsum *stacks)
{
    d->stacks = stacks;
    d->width = width;
    d->levels = stack_levels(plan);
    d->exclusive = plan->exclusive;
    d->packed = packed;
    d->prefetches = true;
    if (packed)
        pack_rows(&d->packing, SUM_LANES >> bit_length(width - 1), (int)width);
}

/* Integers need no order, so their stack has one total. */
ISO_MATH int stack_depth(int64_t row)
{
    return SUM_FLOAT ? __builtin_popcountll((uint64_t)row) : row > 0;
}

ISO_MATH void add_stack(vsum *v, const vsum *stack, int64_t row)
{
    for (int level = stack_depth(row) - 1; level >= 0; level--)
        add_carry(v, ROWS, stack[level]);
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

ISO_MATH strip moved(strip s, int64_t rows, int64_t columns)
{
    return (strip){s.at ? s.at + rows * s.pitch + columns : NULL, s.pitch, s.has_room};
}

/* ---- A vector for each row ---- */

/* One vector of columns. `rows` and `lanes` say how much of it exists. */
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
                store_in_strip(y, y.at + i * y.pitch, v[i], lanes);
    }
    push_rows(stack, row, ROWS, total);
}

/* For the line of each row from column `at` on. Long rows that are whole pages apart look ahead by
 * different amounts, or they would all go to one bank of memory at once. */
ISO_MATH void prefetch_patch(strip x, int64_t width, int64_t at)
{
    const bool staggers = width / 2 > NARROW && x.pitch * (int64_t)sizeof(sum) % 4096 == 0;
    const int64_t below = max_i64(ROWS, AHEAD >> (bit_length(width) - 1)) * x.pitch;
    UNROLL
    for (int64_t i = 0; i < ROWS; i++) {
        const int64_t along = (4 + 3 * i) * LINE_SUMS;
        const int64_t staggered = at + along < width ? along : along + below - width;
        prefetch(x.at, i * x.pitch + at + (staggers ? staggered : below), 1);
    }
}

/* Up to ROWS rows. A part of a vector goes first, since its stores may run into the next row. */
ISO_MATH void scan_patches(const descent *d, strip y, strip x, int64_t row, int rows, flow *out)
{
    const int64_t width = d->width;
    const int64_t whole = width / SUM_LANES;
    for (int64_t k = width % SUM_LANES ? -1 : 0; k < whole; k++) {
        const int64_t vector = k < 0 ? whole : k;
        const int64_t at = vector * SUM_LANES;
        const int lanes = (int)min_i64(SUM_LANES, width - at);
        const strip from = {x.at + at, x.pitch, false};
        const strip to = moved(y, 0, at);
        vsum *stack = d->stacks + vector * d->levels;
        if (d->prefetches && at % LINE_SUMS == 0)
            prefetch_patch(x, width, at);
        if (rows == ROWS && lanes == SUM_LANES)
            scan_patch(to, from, stack, row, ROWS, SUM_LANES, d->exclusive);
        else
            scan_patch(to, from, stack, row, rows, lanes, d->exclusive);
        flow_on(out, (int64_t)sizeof(sum) * rows * lanes);
    }
}

/* ---- Rows so narrow that a vector holds several, which follow each other in memory ---- */

/* Scans ROWS vectors among themselves, and gives their total in every row. */
ISO_MATH vsum scan_packed_vectors(const packing *p, vsum *v)
{
    if (p->rows == 1) { /* this saves the picks, which are slow on AMD's CPUs */
        UNROLL
        for (int level = 0; level < ROW_BITS; level++)
            scan_level(v, ROWS, level);
        return v[ROWS - 1];
    }
    scan_within(p, v, ROWS);
    UNROLL
    for (int level = 0; level < ROW_BITS; level++) {
        UNROLL
        for (int i = 0; i < ROWS; i++)
            if (i >> level & 1)
                v[i] += s_pick(v[(i >> level << level) - 1], p->last);
    }
    return s_pick(v[ROWS - 1], p->last);
}

/* ROWS vectors, of which only the first `count` values exist unless they are `whole`. */
ISO_MATH void scan_packed(const descent *d, strip y, strip x, int64_t row, bool whole,
                          int64_t count, flow *out)
{
    const packing *p = &d->packing;
    const int64_t lanes = p->rows * d->width;
    prefetch_twice(x.at, AHEAD, NEAR, ROWS * SUM_LANES);
    vsum v[ROWS];
    UNROLL
    for (int i = 0; i < ROWS; i++)
        v[i] = whole ? s_load_part(x.at + i * lanes, i < ROWS - 1 ? SUM_LANES : (int)lanes)
               : i * lanes < count
                   ? s_load_part(x.at + i * lanes, (int)min_i64(lanes, count - i * lanes))
                   : s_splat(0);
    const vsum total = scan_packed_vectors(p, v);
    if (y.at) {
        if (d->exclusive) {
            UNROLL
            for (int i = ROWS - 1; i >= 0; i--)
                v[i] =
                    lowered(p, v[i], i ? s_pick(v[i - 1], p->last) : s_splat(row ? IDENTITY : 0));
        }
        add_stack(v, d->stacks, row);
        UNROLL
        for (int i = 0; i < ROWS; i++) {
            if (whole && i < ROWS - 1)
                s_store_part(y.at + i * lanes, v[i], SUM_LANES);
            else if (whole || i * lanes < count)
                store_in_strip(y, y.at + i * lanes, v[i], (int)min_i64(lanes, count - i * lanes));
        }
        flow_on(out, count * (int64_t)sizeof(sum));
    }
    push_rows(d->stacks, row, (int64_t)ROWS * p->rows, total);
}

/* Rows `first` to `end`. Without y, it only brings the stacks up to date. */
static void scan_strip(const descent *d, strip y, strip x, int64_t first, int64_t end, flow *out)
{
    const int64_t height = d->packed ? ROWS * d->packing.rows : ROWS;
    const int64_t count = end - first;
    int64_t i = 0;
    if (d->packed) {
        for (; i + height <= count; i += height)
            scan_packed(d, moved(y, i, 0), moved(x, i, 0), first + i, true, height * d->width, out);
        if (i < count)
            scan_packed(d, moved(y, i, 0), moved(x, i, 0), first + i, false, (count - i) * d->width,
                        out);
        return;
    }
    for (; i + ROWS <= count; i += ROWS)
        scan_patches(d, moved(y, i, 0), moved(x, i, 0), first + i, ROWS, out);
    if (i < count)
        scan_patches(d, moved(y, i, 0), moved(x, i, 0), first + i, (int)(count - i), out);
}
