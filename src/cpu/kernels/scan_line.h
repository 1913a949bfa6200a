/* Cumsum with vectors along the line.
 *
 * A block of vectors is scanned in registers, and then takes the totals of the
 * aligned blocks before it, smallest first. Those are kept on a stack, one for
 * each set bit of the position. */
#pragma once

#include "cpu/cursor.h"
#include "cpu/kernels/prefetch.h"
#include "cpu/kernels/writer.h"
#include "math/f32.h"
#include "math/scan.h"

enum { VECTOR_BITS = 3, VECTORS = 1 << VECTOR_BITS, BLOCK = VECTORS * LANES };
enum { BUFFER = 1024, AHEAD = 1024 };

typedef struct totals {
    int64_t position;
    int depth;
    float sums[64];
} totals;

/* Appends a block of `size` values, a power of two that divides the position. */
ISO_MATH void push(totals *t, float sum, int64_t size)
{
    for (int64_t bit = size; t->position & bit; bit *= 2)
        sum += t->sums[--t->depth];
    t->sums[t->depth++] = sum;
    t->position += size;
}

/* Scans `count` vectors among themselves, and gives their total. */
ISO_MATH float scan_vectors(vf32 *v, int count, bool exclusive, bool starts_line)
{
    UNROLL
    for (int i = 0; i < count; i++)
        v[i] = v_prefix(v[i]);
    UNROLL
    for (int level = 0; level < VECTOR_BITS; level++) {
        UNROLL
        for (int i = 0; i < count; i++)
            if (i >> level & 1)
                v[i] += v_last(v[(i >> level << level) - 1]);
    }
    const float total = v[count - 1][LANES - 1];
    if (exclusive) {
        UNROLL
        for (int i = count - 1; i > 0; i--)
            v[i] = v_join(v[i - 1], v[i], LANES - 1);
        v[0] = v_join(v_splat(starts_line ? 0.0F : -0.0F), v[0], LANES - 1);
    }
    return total;
}

/* A NaN needs a value or block total that is not finite, and the last sum has them all. */
ISO_MATH void settle_nans(vf32 *v, int count)
{
    if (v_any(f32_not_finite(v[count - 1]))) {
        UNROLL
        for (int i = 0; i < count; i++)
            v[i] = f32_canonical(v[i]);
    }
}

/* Adds the `left` carries at the bottom of the stack, and then pushes the vectors' total. */
ISO_MATH void finish_vectors(vf32 *v, int count, totals *t, int left, float total)
{
    while (left > 0)
        add_to_all(v, count, v_splat(t->sums[--left]));
    push(t, total, (int64_t)count * LANES);
    settle_nans(v, count);
}

/* Adding the carries is most of the work, so the memory traffic is spread through
 * it. If `late`, that includes the stores, which then trail by one block. */
ISO_MATH void scan_blocks(writer w, const float *x, int64_t blocks, totals *t, bool exclusive,
                          int64_t ahead, bool late)
{
    vf32 held[VECTORS] = {0};
    for (int64_t block = 0; block < blocks; block++, x += BLOCK) {
        vf32 v[VECTORS];
        UNROLL
        for (int64_t i = 0; i < VECTORS; i++)
            v[i] = v_load(x + i * LANES);
        const float total = scan_vectors(v, VECTORS, exclusive, t->position == 0);
        const int depth = t->depth;
        UNROLL
        for (int64_t i = 0; i < VECTORS; i++) {
            if (i * LANES % LINE_VALUES == 0) {
                prefetch(x, ahead + i * LANES, LINE_VALUES);
                __builtin_prefetch(address_ahead(x, BLOCK + i * LANES));
            }
            if (late && block)
                writer_put(&w, held + i, 1);
            if (i < depth)
                add_to_all(v, VECTORS, v_splat(t->sums[depth - 1 - i]));
        }
        finish_vectors(v, VECTORS, t, depth - VECTORS, total);
        if (!late)
            writer_put(&w, v, VECTORS);
        UNROLL
        for (int i = 0; i < VECTORS; i++)
            held[i] = v[i];
    }
    if (late && blocks)
        writer_put(&w, held, VECTORS);
    writer_close(&w);
}

/* Continues a line by n values. Only its last run may end inside a block. */
static void scan_run(float *y, const float *x, int64_t n, totals *t, bool exclusive, bool streaming,
                     int64_t ahead)
{
    if (streaming)
        scan_blocks(writer_open(y, true), x, n / BLOCK, t, exclusive, ahead,
                    REGISTERS > 2 * VECTORS);
    else
        scan_blocks(writer_open(y, false), x, n / BLOCK, t, exclusive, ahead, false);
    for (int64_t at = n / BLOCK * BLOCK; at < n; at += LANES) {
        const int count = (int)min_i64(LANES, n - at);
        vf32 v = v_load_part(x + at, count);
        const float total = scan_vectors(&v, 1, exclusive, t->position == 0);
        finish_vectors(&v, 1, t, t->depth, total);
        v_store_part(y + at, v, count);
    }
}

/* Continues the line at the cursor, from t->position up to `end`. */
static void scan_line(const iso_scan_plan *plan, const cursor *line, totals *t, int64_t end,
                      int64_t ahead)
{
    const iso_dim axis = plan->axis;
    float *y = (float *)plan->lines.y + line->y;
    const float *x = (const float *)plan->lines.x + line->x;
    if (axis.y == 1 && axis.x == 1) {
        const bool streaming =
            should_stream(&plan->lines, 4 * plan->lines.count * axis.size, 4 * axis.size);
        scan_run(y + t->position, x + t->position, end - t->position, t, plan->exclusive, streaming,
                 ahead);
        return;
    }
    for (int64_t at = t->position; at < end; at += BUFFER) {
        float buffer[BUFFER];
        const int64_t count = min_i64(BUFFER, end - at);
        copy_elements(buffer, 1, x + at * axis.x, axis.x, count, sizeof *x);
        scan_run(buffer, buffer, count, t, plan->exclusive, false, 0);
        copy_elements(y + at * axis.y, axis.y, buffer, 1, count, sizeof *y);
    }
}

/* Neighbouring lines, each of which fits in `vectors` registers and needs no stack. */
ISO_MATH void scan_short_lines(const iso_scan_plan *plan, const cursor *first, int64_t lines,
                               int vectors)
{
    const iso_dim next = plan->lines.dims[0];
    const int n = (int)plan->axis.size;
    const bool exclusive = plan->exclusive;
    float *y = (float *)plan->lines.y + first->y;
    const float *x = (const float *)plan->lines.x + first->x;
    for (int64_t line = 0; line < lines; line++) {
        prefetch(x + line * next.x, AHEAD, vectors * LANES);
        prefetch(y + line * next.y, AHEAD, vectors * LANES);
        vf32 v[VECTORS];
        UNROLL
        for (int i = 0, at = 0; i < vectors; i++, at += LANES)
            v[i] = at < n ? v_load_part(x + line * next.x + at, (int)min_i64(LANES, n - at))
                          : v_splat(0);
        scan_vectors(v, vectors, exclusive, true);
        settle_nans(v, vectors);
        UNROLL
        for (int i = 0, at = 0; i < vectors; i++, at += LANES)
            if (at < n)
                v_store_part(y + line * next.y + at, v[i], (int)min_i64(LANES, n - at));
    }
}
