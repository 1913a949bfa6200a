/* Cumsum with vectors across neighbouring lines, when the axis is an outer one.
 *
 * A panel of columns is walked down a strip of rows at a time, as strip.h says.
 *
 * With too few panels for the threads, each is also cut into chunks of rows. A task sums its chunk,
 * which brings it into the cache, publishes the total of the largest aligned block that ends with
 * it, and then scans it. Tasks start in order and wait only for earlier ones. */
#pragma once

#include "cpu/cursor.h"
#include "ops/scan/cpu/strip.h"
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
    bool streaming;
    bool packed;
    sum *totals;        /* by chunk, then by line */
    atomic_bool *ready; /* by chunk, then by panel */
} panels;

typedef struct panel {
    const panels *job;
    int64_t line; /* the number of its first */
    int64_t y, x; /* offsets */
    descent descent;
} panel;

static bool x_is_in_place(const iso_scan_plan *plan)
{
    return dtype_bytes(plan->x_dtype) == sizeof(sum) && plan->lines.dims[0].x == 1;
}

/* A strip that has room lies in the outlet's buffer. Rows that follow each other move as one. */
static void write_strip(outlet *o, strip s, int64_t y_at, int64_t rows)
{
    const iso_scan_plan *plan = o->plan;
    const bool at_once = !s.has_room && dtype_bytes(plan->y_dtype) == sizeof(sum);
    const int64_t step = s.has_room || (at_once && plan->axis.y == s.pitch) ? rows : 1;
    for (int64_t i = 0; i < rows; i += step) {
        const int64_t to = y_at + i * plan->axis.y;
        if (at_once)
            stream_sums((sum *)plan->lines.y + to, s.at + i * s.pitch,
                        step * s.pitch * (int64_t)sizeof(sum));
        else
            write_sums(o, s.at + i * s.pitch, to, 1, step * s.pitch);
    }
}

/* Rows `first` to `end` of a panel, from `top` down. Without `writes`, it only fills the stacks. */
static void walk_panel(const panel *p, outlet *o, int64_t top, int64_t first, int64_t end,
                       bool writes)
{
    const iso_scan_plan *plan = p->job->plan;
    const iso_dim axis = plan->axis;
    const int64_t width = p->descent.width;
    const int64_t across = plan->lines.dims[0].x;
    const bool x_in_place = x_is_in_place(plan);
    const bool y_in_place = dtype_bytes(plan->y_dtype) == sizeof(sum) && !o->streaming;
    const bool x_follows = axis.x == across * width;
    const bool y_flows = axis.y == width && width <= NARROW;
    const int64_t height = max_i64(ROWS, BUFFER >> bit_length(max_i64(width - 1, 1)));
    _Alignas(CACHE_LINE) sum buffer[STRIP];
    for (int64_t row = first; row < end; row += height) {
        const int64_t rows = min_i64(height, end - row);
        const int64_t y_at = p->y + (top + row) * axis.y;
        const int64_t x_at = p->x + (top + row) * axis.x;
        const strip held = {buffer, width, false};
        const strip x = x_in_place ? (strip){(sum *)plan->lines.x + x_at, axis.x, false} : held;
        const strip y = y_in_place ? (strip){(sum *)plan->lines.y + y_at, axis.y, false}
                        : y_flows  ? (strip){outlet_buffer(o), width, true}
                                   : held;
        /* Rows that follow each other move as one. */
        const int64_t step = x_follows ? rows : 1;
        for (int64_t i = 0; !x_in_place && i < rows; i += step)
            read_sums(plan, buffer + i * width, x_at + i * axis.x, across, step * width);
        scan_strip(&p->descent, writes ? y : (strip){0}, x, row, row + rows, &o->flow);
        if (writes && !y_in_place)
            write_strip(o, y, y_at, rows);
    }
}

static void open_panel(panel *p, const panels *j, int64_t number, vsum *stacks)
{
    const iso_scan_plan *plan = j->plan;
    const int64_t columns = plan->lines.dims[0].size;
    const int64_t first = number % j->across * j->width;
    const int64_t width = min_i64(j->width, columns - first);
    p->job = j;
    p->line = number / j->across * columns + first;
    const iso_dim corner = iso_layout_offsets(&plan->lines, 2, p->line);
    p->y = corner.y;
    p->x = corner.x;
    open_descent(&p->descent, plan, width, j->packed, stacks);
    p->descent.prefetches = x_is_in_place(plan);
}

static void scan_whole_panels(void *context, int64_t task)
{
    const panels *j = context;
    vsum stacks[STACK_VECTORS];
    outlet o;
    open_outlet(&o, j->plan, j->streaming);
    for (int64_t i = task * j->per_task; i < min_i64((task + 1) * j->per_task, j->count); i++) {
        panel p;
        open_panel(&p, j, i, stacks);
        walk_panel(&p, &o, 0, 0, j->plan->axis.size, true);
    }
    close_outlet(&o);
}

/* Waits for the totals that a chunk publishes. They go to one level of the stacks, or are added to
 * it. */
static void take_totals(const panel *p, int64_t number, int64_t chunk, int level, bool add)
{
    const panels *j = p->job;
    for (unsigned spins = 0;
         !atomic_load_explicit(j->ready + chunk * j->count + number, memory_order_acquire);)
        iso_pause(&spins);
    const sum *found = j->totals + chunk * j->plan->lines.count + p->line;
    const descent *d = &p->descent;
    for (int64_t at = 0; at < d->width; at += SUM_LANES) {
        vsum *slot = d->stacks + at / SUM_LANES * d->levels + level;
        vsum total = s_load_part(found + at, (int)min_i64(SUM_LANES, d->width - at));
        total = d->packed ? s_pick(total, s_lane_numbers() % (uint32_t)d->width) : total;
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
    panel p;
    open_panel(&p, j, number, stacks);
    outlet o;
    open_outlet(&o, j->plan, j->streaming);
    if (chunk + 1 < j->chunks) {
        walk_panel(&p, &o, top, 0, j->chunk_rows, false);
        for (int64_t bit = 1; chunk & bit; bit *= 2)
            take_totals(&p, number, chunk - bit, 0, true);
        const descent *d = &p.descent;
        sum *published = j->totals + chunk * j->plan->lines.count + p.line;
        for (int64_t at = 0; at < d->width; at += SUM_LANES)
            s_store_part(published + at, stacks[at / SUM_LANES * d->levels],
                         (int)min_i64(SUM_LANES, d->width - at));
        atomic_store_explicit(j->ready + task, true, memory_order_release);
    }
    int level = SUM_FLOAT ? __builtin_popcountll((uint64_t)chunk) : 1;
    for (int64_t before = chunk; before; before &= before - 1)
        take_totals(&p, number, before - 1, SUM_FLOAT ? --level : 0, !SUM_FLOAT && before != chunk);
    walk_panel(&p, &o, 0, top, min_i64(top + j->chunk_rows, j->plan->axis.size), true);
    close_outlet(&o);
}

/* Panels are whole cache lines wide, so that two threads seldom share one. */
static void cut_panels(panels *j, int64_t widest, int64_t least_across)
{
    const int64_t columns = j->plan->lines.dims[0].size;
    widest = min_i64(widest, (int64_t)STACK_VECTORS / stack_levels(j->plan) * SUM_LANES /
                                 LINE_SUMS * LINE_SUMS);
    const int64_t parts = max_i64(ceil_div(columns, widest), least_across);
    j->width = ceil_div(ceil_div(columns, parts), LINE_SUMS) * LINE_SUMS;
    j->across = ceil_div(columns, j->width);
    j->count = j->across * (j->plan->lines.count / columns);
    const bool follows = j->across == 1 && j->plan->axis.y == columns;
    j->streaming =
        streams(j->plan, follows ? columns * j->plan->axis.size : 4 * min_i64(j->width, columns));
}

static void scan_columns(const iso_scan_plan *plan, void *scratch)
{
    const int64_t columns = plan->lines.dims[0].size;
    const int64_t threads = iso_get_num_threads();
    panels j = {plan, .chunk_rows = iso_cpu_scan_chunk_rows(plan)};
    j.packed = plan->axis.y == columns && plan->axis.x == columns * plan->lines.dims[0].x &&
               packs(plan, columns);
    cut_panels(&j, STRIP / ROWS, 1);
    if (scratch && threads > 1 && j.count < threads) {
        cut_panels(&j, NARROW, 1);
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
