/* Cumsum of many small panels. A panel is one line, or the axis with the columns beside it. Each
 * would take longer to set up than to scan, so a batch of them moves through a buffer together. */
#pragma once

#include "cpu/cursor.h"
#include "ops/scan/cpu/line.h"
#include "ops/scan/cpu/strip.h"

enum { BATCH_STACK_VECTORS = BUFFER / SUM_LANES + 16, SHORT_RUN = 16, FEW_VALUES = 12 };

typedef struct batches {
    const iso_scan_plan *plan;
    iso_layout panels;     /* the first element of each */
    int64_t columns, size; /* of a panel */
    int64_t per_task;
    bool dense; /* or else crossed */
} batches;

/* `vectors` vectors, each with `lanes` values in whole panels. */
ISO_MATH void scan_tiny_vectors(const packing *p, strip y, const sum *x, int vectors, int lanes,
                                bool exclusive, flow *out)
{
    prefetch_twice(x, AHEAD, NEAR, vectors * SUM_LANES);
    vsum v[ROWS];
    UNROLL
    for (int64_t i = 0; i < vectors; i++)
        v[i] = s_load_part(x + i * lanes, i < vectors - 1 ? SUM_LANES : lanes);
    scan_within(p, v, vectors);
    if (exclusive) {
        UNROLL
        for (int i = 0; i < vectors; i++)
            v[i] = lowered(p, v[i], s_splat(0));
    }
    canonicalize_each(v, vectors);
    UNROLL
    for (int64_t i = 0; i < vectors; i++)
        store_in_strip(y, y.at + i * lanes, v[i], i < vectors - 1 ? SUM_LANES : lanes);
    flow_on(out, (int64_t)sizeof(sum) * vectors * lanes);
}

/* Panels that fit a vector. */
static void scan_tiny_panels(const batches *b, strip y, const sum *x, int64_t count, flow *out)
{
    const bool exclusive = b->plan->exclusive;
    const int64_t lanes = SUM_LANES / b->size * b->size;
    packing p;
    pack_rows(&p, (int)b->plan->axis.size, (int)b->columns);
    int64_t left = count * b->size;
    for (; left >= ROWS * lanes; left -= ROWS * lanes, x += ROWS * lanes, y.at += ROWS * lanes)
        scan_tiny_vectors(&p, y, x, ROWS, (int)lanes, exclusive, out);
    for (int64_t at = 0; at < left; at += lanes)
        scan_tiny_vectors(&p, (strip){y.at + at, 0, y.has_room}, x + at, 1,
                          (int)min_i64(lanes, left - at), exclusive, out);
}

/* Panels that follow each other in both tensors. A reverse scan reads them all backwards. That also
 * turns round their order and that of their columns, which does no harm. */
static void scan_dense_batch(const batches *b, outlet *o, const cursor *at, int64_t count)
{
    const iso_scan_plan *plan = b->plan;
    const int64_t n = plan->axis.size;
    const int64_t step = plan->axis.y < 0 ? -1 : 1;
    const int64_t start = step < 0 ? (count - 1) * b->size + b->columns - 1 : 0;
    const bool x_direct = step > 0 && dtype_bytes(plan->x_dtype) == sizeof(sum);
    const bool y_direct = step > 0 && dtype_bytes(plan->y_dtype) == sizeof(sum) && !o->streaming;
    _Alignas(64) sum buffer[BUFFER];
    if (!x_direct)
        read_sums(plan, buffer, at->x + start, step, count * b->size);
    const int64_t pitch = b->columns > 1 ? b->columns : n;
    const strip x = {x_direct ? (sum *)plan->lines.x + at->x : buffer, pitch, false};
    const strip y = {y_direct ? (sum *)plan->lines.y + at->y : outlet_buffer(o), pitch, !y_direct};
    if (b->size <= SUM_LANES) {
        scan_tiny_panels(b, y, x.at, count, &o->flow);
    } else if (b->columns == 1) {
        scan_lines(y, x, count, n, plan->exclusive, &o->flow);
    } else {
        vsum stacks[BATCH_STACK_VECTORS];
        descent d;
        open_descent(&d, plan, b->columns, packs(plan, b->columns), stacks);
        for (int64_t i = 0; i < count; i++)
            scan_strip(&d, moved(y, i * n, 0), moved(x, i * n, 0), 0, n, &o->flow);
    }
    if (!y_direct)
        write_sums(o, y.at, at->y + start, step, count * b->size);
}

/* Panels in any layout. Their elements are gathered so that each has a lane to itself. */
static void scan_crossed_batch(const batches *b, outlet *o, const cursor *at, int64_t count)
{
    const iso_scan_plan *plan = b->plan;
    const iso_dim axis = plan->axis;
    const iso_dim across = plan->lines.dims[0];
    const iso_dim next = b->panels.dims[0];
    const strip s = {outlet_buffer(o), b->columns * count, false};
    for (int64_t row = 0; row < axis.size; row++)
        for (int64_t i = 0; i < b->columns; i++)
            read_sums(plan, s.at + row * s.pitch + i * count, at->x + row * axis.x + i * across.x,
                      next.x, count);
    vsum stacks[BATCH_STACK_VECTORS];
    descent d;
    open_descent(&d, plan, s.pitch, false, stacks);
    d.prefetches = false;
    scan_strip(&d, s, s, 0, axis.size, &o->flow);
    for (int64_t row = 0; row < axis.size; row++)
        for (int64_t i = 0; i < b->columns; i++)
            write_sums(o, s.at + row * s.pitch + i * count, at->y + row * axis.y + i * across.y,
                       next.y, count);
}

static void scan_batches(void *context, int64_t task)
{
    const batches *b = context;
    const int64_t most = BUFFER / b->size;
    cursor at = cursor_at(&b->panels, task * b->per_task);
    outlet o;
    open_outlet(&o, b->plan, b->dense && streams(b->plan, b->panels.dims[0].size * b->size));
    for (int64_t left = min_i64(b->per_task, b->panels.count - task * b->per_task); left;) {
        const int64_t count = cursor_run(&at, min_i64(left, most));
        (b->dense ? scan_dense_batch : scan_crossed_batch)(b, &o, &at, count);
        cursor_advance(&at, count);
        left -= count;
    }
    close_outlet(&o);
}

/* Does nothing and gives false if the plan is not of this kind. */
static bool scan_in_batches(const iso_scan_plan *plan)
{
    const iso_dim axis = plan->axis;
    const iso_dim across = plan->lines.dims[0];
    const int inner = iso_cpu_scans_columns(plan);
    const int64_t columns = inner ? across.size : 1;
    const int64_t size = columns * axis.size;
    if (plan->lines.count == columns || size > BUFFER / 2)
        return false;
    const iso_dim next = plan->lines.dims[inner];
    const bool dense = next.y == size && next.x == size && axis.y == axis.x &&
                       (axis.y == columns || axis.y == -columns) && (!inner || across.x == 1);
    const iso_dim run = inner ? across : axis;
    const bool is_direct = run.y == 1 && run.x == 1 && dtype_bytes(plan->x_dtype) == sizeof(sum);
    const bool has_few = inner && size <= FEW_VALUES && (size > SUM_LANES || !dense);
    const bool crosses = next.size >= SHORT_RUN && run.size < SHORT_RUN &&
                         size <= BUFFER / SHORT_RUN && (has_few || (!dense && !is_direct));
    if (!dense && !crosses)
        return false;
    batches b = {plan, plan->lines, columns, size, ceil_div(TASK_VALUES, size), !crosses};
    b.panels.count /= columns;
    b.panels.ndim -= inner;
    memmove(b.panels.dims, b.panels.dims + inner, (size_t)b.panels.ndim * sizeof(iso_dim));
    iso_parallel(ceil_div(b.panels.count, b.per_task), scan_batches, &b);
    return true;
}
