/* Cumsum with vectors across neighbouring lines, when the axis is an outer one.
 *
 * A panel of columns is walked down, ROWS rows at a time. Each column keeps a stack of block
 * totals, one for each set bit of its row number.
 *
 * With too few panels for the threads, each is also cut into chunks of rows. A task sums its chunk,
 * which brings it into the cache, publishes the total of the largest aligned block that ends with
 * it, and then scans it. Tasks start in order and wait only for earlier ones. */
#pragma once

#include "cpu/cursor.h"
#include "cpu/kernels/prefetch.h"
#include "ops/scan/cpu/convert.h"
#include "ops/scan/cpu/patch.h"
#include "cpu/kernels/writer.h"
#include "cpu/pool.h"
#include "runtime/dtype.h"

#include <stdatomic.h>

enum { STACK_VECTORS = (64 << 10) / sizeof(vsum), STRIP = (32 << 10) / sizeof(sum) };

typedef struct panels {
    const iso_scan_plan *plan;
    int64_t width;  /* columns in a panel */
    int64_t across; /* panels side by side */
    int64_t count;  /* panels in all */
    int64_t per_task;
    int64_t chunk_rows, chunks;
    int levels;
    bool streaming;
    bool packed;        /* for scan_packed */
    sum *totals;        /* by chunk, then by line */
    atomic_bool *ready; /* by chunk, then by panel */
} panels;

typedef struct panel {
    const panels *job;
    int64_t line;  /* the number of its first */
    int64_t width; /* the last may be narrower */
    int64_t y, x;  /* offsets */
    vsum *stacks;  /* `levels` for each vector of columns */
} panel;

/* Rows `first` to `end` of a panel. It asks for the rows `ahead` on as it goes. */
ISO_MATH void scan_strip(const panel *p, strip y, strip x, int64_t first, int64_t end,
                         int64_t ahead)
{
    const bool exclusive = p->job->plan->exclusive;
    const int64_t width = p->width;
    const int levels = p->job->levels;
    if (p->job->packed) {
        scan_packed(y.at, x.at, (int)width, p->stacks, first, end, exclusive);
        return;
    }
    for (int64_t row = first; row < end; row += ROWS) {
        const int rows = (int)min_i64(ROWS, end - row);
        vsum *stack = p->stacks;
        for (int64_t at = 0; at < width; at += SUM_LANES, stack += levels) {
            const strip from = {x.at + (row - first) * x.pitch + at, x.pitch};
            const strip to = {y.at ? y.at + (row - first) * y.pitch + at : NULL, y.pitch};
            if (ahead && at % LINE_SUMS == 0) {
                UNROLL
                for (int i = 0; i < ROWS; i++)
                    prefetch(from.at, (ahead + i) * x.pitch, 1);
            }
            if (rows == ROWS && at + SUM_LANES <= width)
                scan_patch(to, from, stack, row, ROWS, SUM_LANES, exclusive);
            else if (rows == ROWS)
                scan_patch(to, from, stack, row, ROWS, (int)(width - at), exclusive);
            else
                scan_patch(to, from, stack, row, rows, (int)min_i64(SUM_LANES, width - at),
                           exclusive);
        }
    }
}

/* Rows `first` to `end` of a panel, from `top` down. Without `writes`, it only fills the stacks. */
static void walk_panel(const panel *p, int64_t top, int64_t first, int64_t end, bool writes)
{
    const iso_scan_plan *plan = p->job->plan;
    const iso_dim axis = plan->axis;
    const int64_t across = plan->lines.dims[0].x;
    const bool x_in_place = dtype_bytes(plan->x_dtype) == sizeof(sum) && across == 1;
    const bool y_in_place = dtype_bytes(plan->y_dtype) == sizeof(sum) && !p->job->streaming;
    const int64_t height =
        max_i64(ROWS, INT64_C(1) << (63 - __builtin_clzll((uint64_t)(STRIP / 2 / p->width))));
    const int64_t ahead = max_i64(ROWS, 4096 / (int64_t)sizeof(sum) / p->width);
    _Alignas(64) sum buffer[STRIP];
    for (int64_t row = first; row < end; row += height) {
        const int64_t rows = min_i64(height, end - row);
        const int64_t y_at = p->y + (top + row) * axis.y;
        const int64_t x_at = p->x + (top + row) * axis.x;
        const strip held = {buffer, p->width};
        const strip x = x_in_place ? (strip){(sum *)plan->lines.x + x_at, axis.x} : held;
        const strip y = y_in_place ? (strip){(sum *)plan->lines.y + y_at, axis.y} : held;
        /* Rows that follow each other move as one. */
        int64_t step = axis.x == across * p->width ? rows : 1;
        for (int64_t i = 0; !x_in_place && i < rows; i += step)
            read_sums(plan, buffer + i * p->width, x_at + i * axis.x, across, step * p->width);
        if (!writes) {
            scan_strip(p, (strip){0}, x, row, row + rows, x_in_place * ahead);
            continue;
        }
        scan_strip(p, y, x, row, row + rows, x_in_place * ahead);
        step = axis.y == p->width ? rows : 1;
        for (int64_t i = 0; !y_in_place && i < rows; i += step)
            write_sums(plan, buffer + i * p->width, y_at + i * axis.y, 1, step * p->width,
                       p->job->streaming);
    }
    if (writes && p->job->streaming)
        v_stream_fence();
}

static panel open_panel(const panels *j, int64_t number, vsum *stacks)
{
    const int64_t columns = j->plan->lines.dims[0].size;
    const int64_t first = number % j->across * j->width;
    const int64_t line = number / j->across * columns + first;
    const cursor corner = cursor_at(&j->plan->lines, line);
    return (panel){j, line, min_i64(j->width, columns - first), corner.y, corner.x, stacks};
}

static void scan_whole_panels(void *context, int64_t task)
{
    const panels *j = context;
    vsum stacks[STACK_VECTORS];
    for (int64_t i = task * j->per_task; i < min_i64((task + 1) * j->per_task, j->count); i++) {
        const panel p = open_panel(j, i, stacks);
        walk_panel(&p, 0, 0, j->plan->axis.size, true);
    }
}

/* Waits for the totals that a chunk publishes. They go to one level of the stacks, or are added to
 * it. */
static void take_totals(const panel *p, int64_t number, int64_t chunk, int level, bool add)
{
    const panels *j = p->job;
    for (unsigned spins = 0;
         !atomic_load_explicit(j->ready + chunk * j->count + number, memory_order_acquire);)
        iso_pause(&spins);
    const sum *totals = j->totals + chunk * j->plan->lines.count + p->line;
    for (int64_t at = 0; at < p->width; at += SUM_LANES) {
        vsum *slot = p->stacks + at / SUM_LANES * j->levels + level;
        vsum total = s_load_part(totals + at, (int)min_i64(SUM_LANES, p->width - at));
        total = j->packed ? s_pick(total, packing_of((int)p->width).same) : total;
        *slot = add ? *slot + total : total;
    }
}

static void scan_panel_chunk(void *context, int64_t task)
{
    const panels *j = context;
    const int64_t number = task % j->count;
    const int64_t chunk = task / j->count;
    const int64_t top = chunk * j->chunk_rows;
    vsum stacks[STACK_VECTORS];
    const panel p = open_panel(j, number, stacks);
    if (chunk + 1 < j->chunks) {
        walk_panel(&p, top, 0, j->chunk_rows, false);
        for (int64_t bit = 1; chunk & bit; bit *= 2)
            take_totals(&p, number, chunk - bit, 0, true);
        sum *totals = j->totals + chunk * j->plan->lines.count + p.line;
        for (int64_t at = 0; at < p.width; at += SUM_LANES)
            s_store_part(totals + at, stacks[at / SUM_LANES * j->levels],
                         (int)min_i64(SUM_LANES, p.width - at));
        atomic_store_explicit(j->ready + task, true, memory_order_release);
    }
    int level = SUM_FLOAT ? __builtin_popcountll((uint64_t)chunk) : 1;
    for (int64_t before = chunk; before; before &= before - 1)
        take_totals(&p, number, before - 1, SUM_FLOAT ? --level : 0, !SUM_FLOAT && before != chunk);
    walk_panel(&p, 0, top, min_i64(top + j->chunk_rows, j->plan->axis.size), true);
}

/* Panels are whole cache lines wide, so that two threads seldom share one. */
static void cut_panels(panels *j, int64_t widest, int64_t least_across)
{
    const int64_t columns = j->plan->lines.dims[0].size;
    widest =
        min_i64(widest, (int64_t)STACK_VECTORS / j->levels * SUM_LANES / LINE_SUMS * LINE_SUMS);
    const int64_t parts = max_i64(ceil_div(columns, widest), least_across);
    j->width = ceil_div(ceil_div(columns, parts), LINE_SUMS) * LINE_SUMS;
    j->across = ceil_div(columns, j->width);
    j->count = j->across * (j->plan->lines.count / columns);
    const int64_t size = dtype_bytes(j->plan->y_dtype);
    const bool follows = j->across == 1 && j->plan->axis.y == columns;
    j->streaming = should_stream(&j->plan->lines, size * j->plan->lines.count * j->plan->axis.size,
                                 follows ? size * columns * j->plan->axis.size
                                         : 4 * size * min_i64(j->width, columns));
}

static void scan_columns(const iso_scan_plan *plan, void *scratch)
{
    const int64_t columns = plan->lines.dims[0].size;
    const int64_t threads = iso_get_num_threads();
    panels j = {
        plan, .chunk_rows = iso_cpu_scan_chunk_rows(plan),
        .levels = SUM_FLOAT ? 64 - __builtin_clzll((uint64_t)ceil_div(plan->axis.size, ROWS)) : 1};
    j.packed = 2 * columns <= SUM_LANES && plan->axis.y == columns &&
               plan->axis.x == columns * plan->lines.dims[0].x;
    cut_panels(&j, STRIP / ROWS, 1);
    if (scratch && threads > 1 && j.count < threads) {
        cut_panels(&j, STRIP / ROWS / 4, 1);
        j.chunks = ceil_div(plan->axis.size, j.chunk_rows);
        j.totals = scratch;
        j.ready = (atomic_bool *)(j.totals + j.chunks * plan->lines.count);
        memset((void *)j.ready, 0, (size_t)(j.chunks * j.count));
        iso_parallel(j.chunks * j.count, scan_panel_chunk, &j);
        return;
    }
    cut_panels(&j, STRIP / ROWS, ceil_div(threads, plan->lines.count / columns));
    j.per_task = ceil_div(TASK_VALUES, min_i64(j.width, columns) * plan->axis.size);
    iso_parallel(ceil_div(j.count, j.per_task), scan_whole_panels, &j);
}
