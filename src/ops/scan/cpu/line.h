/* Cumsum with vectors along the line.
 *
 * A block of vectors is scanned in registers, and then takes the totals of the
 * aligned blocks before it, smallest first. Those are kept on a stack, one for
 * each set bit of the position. Integers need no order, so their stack has one total. */
#pragma once

#include "cpu/cursor.h"
#include "cpu/kernels/prefetch.h"
#include "ops/scan/cpu/convert.h"
#include "ops/scan/cpu/lanes.h"
#include "cpu/kernels/writer.h"
#include "runtime/dtype.h"

enum { VECTOR_BITS = 3, VECTORS = 1 << VECTOR_BITS, BLOCK = VECTORS * SUM_LANES };

typedef struct totals {
    int64_t position;
    int depth;
    sum sums[64];
} totals;

/* Appends a block of `size` values, a power of two that divides the position. */
ISO_MATH void push(totals *t, sum total, int64_t size)
{
    for (int64_t bit = size; SUM_FLOAT ? t->position & bit : t->depth; bit *= 2)
        total += t->sums[--t->depth];
    t->sums[t->depth++] = total;
    t->position += size;
}

/* Scans `count` vectors among themselves, and gives their total. */
ISO_MATH sum scan_vectors(vsum *v, int count, bool exclusive, bool starts_line)
{
    UNROLL
    for (int i = 0; i < count; i++)
        v[i] = s_prefix(v[i]);
    UNROLL
    for (int level = 0; level < VECTOR_BITS; level++) {
        UNROLL
        for (int i = 0; i < count; i++)
            if (i >> level & 1)
                v[i] += s_last(v[(i >> level << level) - 1]);
    }
    const sum total = v[count - 1][SUM_LANES - 1];
    if (exclusive) {
        UNROLL
        for (int i = count - 1; i > 0; i--)
            v[i] = s_join(v[i - 1], v[i], SUM_LANES - 1);
        v[0] = s_join(s_splat(starts_line ? 0 : IDENTITY), v[0], SUM_LANES - 1);
    }
    return total;
}

/* Adds the `left` carries at the bottom of the stack, and then pushes the vectors' total. */
ISO_MATH void finish_vectors(vsum *v, int count, totals *t, int left, sum total)
{
    while (left > 0)
        add_carry(v, count, s_splat(t->sums[--left]));
    push(t, total, (int64_t)count * SUM_LANES);
    canonicalize_nans(v, count);
}

ISO_MATH void put(writer *w, const vsum *v, int count)
{
    vf32 bits[VECTORS];
    UNROLL
    for (int i = 0; i < count; i++)
        bits[i] = (vf32)v[i];
    writer_put(w, bits, count);
}

/* Adding the carries is most of the work, so the memory traffic is spread through
 * it. If `late`, that includes the stores, which then trail by one block. */
ISO_MATH void scan_blocks(writer w, const sum *x, int64_t blocks, totals *t, bool exclusive,
                          int64_t ahead, bool late, flow *out)
{
    vsum held[VECTORS] = {0};
    for (int64_t block = 0; block < blocks; block++, x += BLOCK) {
        vsum v[VECTORS];
        UNROLL
        for (int64_t i = 0; i < VECTORS; i++)
            v[i] = s_load(x + i * SUM_LANES);
        const sum total = scan_vectors(v, VECTORS, exclusive, t->position == 0);
        const int depth = t->depth;
        UNROLL
        for (int64_t i = 0; i < VECTORS; i++) {
            if (i * SUM_LANES % LINE_SUMS == 0)
                prefetch_twice(x + i * SUM_LANES, ahead, BLOCK, LINE_SUMS);
            if (late && block)
                put(&w, held + i, 1);
            if (i < depth)
                add_carry(v, VECTORS, s_splat(t->sums[depth - 1 - i]));
        }
        finish_vectors(v, VECTORS, t, depth - VECTORS, total);
        if (!late)
            put(&w, v, VECTORS);
        if (out)
            flow_on(out, sizeof v);
        UNROLL
        for (int i = 0; i < VECTORS; i++)
            held[i] = v[i];
    }
    if (late && blocks)
        put(&w, held, VECTORS);
    writer_close(&w);
}

/* Continues a line by n values. Only its last run may end inside a block. Without `out`, y itself
 * passes the caches by. */
static void scan_run(sum *y, const sum *x, int64_t n, totals *t, bool exclusive, int64_t ahead,
                     flow *out)
{
    if (STREAMS && !out)
        scan_blocks(writer_open(y, true), x, n / BLOCK, t, exclusive, ahead,
                    REGISTERS > 2 * VECTORS, NULL);
    else
        scan_blocks(writer_open(y, false), x, n / BLOCK, t, exclusive, ahead, false, out);
    for (int64_t at = n / BLOCK * BLOCK; at < n; at += SUM_LANES) {
        const int count = (int)min_i64(SUM_LANES, n - at);
        vsum v = s_load_part(x + at, count);
        const sum total = scan_vectors(&v, 1, exclusive, t->position == 0);
        finish_vectors(&v, 1, t, t->depth, total);
        s_store_part(y + at, v, count);
    }
}

/* Whether a side's elements are sums already, and follow each other along the line. */
static bool x_is_direct(const iso_scan_plan *plan)
{
    return plan->axis.x == 1 && dtype_bytes(plan->x_dtype) == sizeof(sum);
}

static bool y_is_direct(const iso_scan_plan *plan)
{
    return plan->axis.y == 1 && dtype_bytes(plan->y_dtype) == sizeof(sum);
}

/* Continues the line at the cursor, from t->position up to `end`. */
static void scan_line(outlet *o, const cursor *line, totals *t, int64_t end, int64_t ahead)
{
    const iso_scan_plan *plan = o->plan;
    const iso_dim axis = plan->axis;
    const bool x_direct = x_is_direct(plan);
    const bool y_direct = y_is_direct(plan) && (x_direct || !o->streaming);
    const int64_t most = x_direct && y_direct ? end : BUFFER;
    for (int64_t at = t->position; at < end; at += most) {
        sum *buffer = outlet_buffer(o);
        const int64_t count = min_i64(most, end - at);
        if (!x_direct)
            read_sums(plan, buffer, line->x + at * axis.x, axis.x, count);
        scan_run(y_direct ? (sum *)plan->lines.y + line->y + at : buffer,
                 x_direct ? (const sum *)plan->lines.x + line->x + at : buffer, count, t,
                 plan->exclusive, x_direct ? ahead : 0, y_direct && o->streaming ? NULL : &o->flow);
        if (!y_direct)
            write_sums(o, buffer, line->y + at * axis.y, axis.y, count);
    }
}

/* Lines of n values, each of which fits in `vectors` registers and needs no stack. */
ISO_MATH void scan_short_lines(strip y, strip x, int64_t lines, int n, bool exclusive, int vectors,
                               flow *given)
{
    flow out = *given;
    for (int64_t line = 0; line < lines; line++) {
        const sum *from = x.at + line * x.pitch;
        sum *to = y.at + line * y.pitch;
        prefetch_twice(from, AHEAD, NEAR, vectors * SUM_LANES);
        if (!y.has_room)
            prefetch(to, AHEAD, vectors * SUM_LANES);
        vsum v[VECTORS];
        UNROLL
        for (int i = 0, at = 0; i < vectors; i++, at += SUM_LANES)
            v[i] = at < n ? s_load_part(from + at, (int)min_i64(SUM_LANES, n - at)) : s_splat(0);
        scan_vectors(v, vectors, exclusive, true);
        canonicalize_nans(v, vectors);
        UNROLL
        for (int i = 0, at = 0; i < vectors; i++, at += SUM_LANES)
            if (at < n)
                store_in_strip(y, to + at, v[i], (int)min_i64(SUM_LANES, n - at));
        flow_on(&out, n * (int64_t)sizeof(sum));
    }
    *given = out;
}

static void scan_lines(strip y, strip x, int64_t lines, int64_t n, bool exclusive, flow *out)
{
    if (n <= SUM_LANES)
        scan_short_lines(y, x, lines, (int)n, exclusive, 1, out);
    else if (n <= BLOCK / 4)
        scan_short_lines(y, x, lines, (int)n, exclusive, VECTORS / 4, out);
    else if (n <= BLOCK / 2)
        scan_short_lines(y, x, lines, (int)n, exclusive, VECTORS / 2, out);
    else if (n <= BLOCK)
        scan_short_lines(y, x, lines, (int)n, exclusive, VECTORS, out);
    for (int64_t line = 0; n > BLOCK && line < lines; line++) {
        totals t;
        t.position = t.depth = 0;
        scan_run(y.at + line * y.pitch, x.at + line * x.pitch, n, &t, exclusive, AHEAD, out);
    }
}
