/* Shares a cumsum's lines among threads, with vectors along each line. */
#pragma once

#include "cpu/kernels/kernel.h"
#include "ops/scan/cpu/line.h"
#include "cpu/pool.h"

#include <stdatomic.h>

/* ---- Many lines: each is one thread's ---- */

static int64_t lines_per_task(const iso_scan_plan *plan)
{
    return ceil_div(TASK_VALUES, plan->axis.size);
}

static void scan_whole_lines(void *context, int64_t task)
{
    const iso_scan_plan *plan = context;
    const int64_t first = task * lines_per_task(plan);
    cursor line = cursor_at(&plan->lines, first);
    const iso_dim next = plan->lines.dims[0];
    const int64_t n = plan->axis.size;
    const bool direct = x_is_direct(plan) && y_is_direct(plan);
    outlet o;
    open_outlet(&o, plan, streams(plan, n));
    for (int64_t left = min_i64(lines_per_task(plan), plan->lines.count - first); left;) {
        int64_t lines = 1;
        if (direct && n < BLOCK) {
            lines = cursor_run(&line, left);
            scan_lines((strip){(sum *)plan->lines.y + line.y, next.y, false},
                       (strip){(sum *)plan->lines.x + line.x, next.x, false}, lines, n,
                       plan->exclusive, &o.flow);
        } else {
            totals t;
            t.position = t.depth = 0;
            scan_line(&o, &line, &t, n, AHEAD);
        }
        cursor_advance(&line, lines);
        left -= lines;
    }
    close_outlet(&o);
}

/* ---- Few, long lines: threads share each in chunks ----
 *
 * Memory is read once. While a thread scans one chunk it prefetches a later one,
 * which it then sums from its cache and publishes a whole iteration before scanning it.
 * Chunks are claimed in order and published before their owner waits for any
 * later one, so the waits always end. */

typedef struct look_back {
    const iso_scan_plan *plan;
    int64_t per_line, count;
    struct {
        sum total;
        atomic_bool ready;
    } * slots;
    _Atomic int64_t next;
} look_back;

ISO_MATH vsum fold(vsum a, vsum b) { return SUM_FLOAT ? s_pair_sums(a, b) : a + b; }

/* The pairwise sum of a whole chunk, which starts at `offset` in x. */
static sum chunk_total(const iso_scan_plan *plan, int64_t offset)
{
    vsum sums[ISO_SCAN_CHUNK / BLOCK];
    _Alignas(64) sum buffer[BUFFER];
    const bool direct = x_is_direct(plan);
    for (int64_t at = 0; at < ISO_SCAN_CHUNK; at += BLOCK) {
        if (!direct && at % BUFFER == 0)
            read_sums(plan, buffer, offset + at * plan->axis.x, plan->axis.x, BUFFER);
        const sum *from = direct ? (const sum *)plan->lines.x + offset + at : buffer + at % BUFFER;
        vsum v[4];
        UNROLL
        for (int64_t k = 0; k < 4; k++)
            v[k] = fold(s_load(from + 2 * k * SUM_LANES), s_load(from + (2 * k + 1) * SUM_LANES));
        sums[at / BLOCK] = fold(fold(v[0], v[1]), fold(v[2], v[3]));
    }
    for (size_t count = ISO_COUNT(sums) / 2; count; count /= 2)
        for (size_t i = 0; i < count; i++)
            sums[i] = fold(sums[2 * i], sums[2 * i + 1]);
    return s_prefix(sums[0])[SUM_LANES - 1];
}

static int64_t chunk_offset(const look_back *r, int64_t chunk)
{
    return cursor_at(&r->plan->lines, chunk / r->per_line).x +
           chunk % r->per_line * ISO_SCAN_CHUNK * r->plan->axis.x;
}

static void publish(look_back *r, int64_t chunk)
{
    if (chunk >= r->count || chunk % r->per_line == r->per_line - 1)
        return;
    r->slots[chunk].total = chunk_total(r->plan, chunk_offset(r, chunk));
    atomic_store_explicit(&r->slots[chunk].ready, true, memory_order_release);
}

static sum await(look_back *r, int64_t chunk)
{
    for (unsigned spins = 0; !atomic_load_explicit(&r->slots[chunk].ready, memory_order_acquire);)
        iso_pause(&spins);
    return r->slots[chunk].total;
}

static void scan_chunks(void *context, int64_t worker)
{
    (void)worker;
    look_back *r = context;
    totals before = {0}; /* of the chunks that precede the current one on its line */
    int64_t line_start = 0;
    outlet o;
    open_outlet(&o, r->plan, streams(r->plan, r->plan->axis.size));
    int64_t chunk = r->next++;
    publish(r, chunk);
    for (int64_t following = r->next++; chunk < r->count;) {
        publish(r, following);
        if (chunk - line_start >= r->per_line) {
            line_start = chunk - chunk % r->per_line;
            before.position = before.depth = 0;
        }
        for (int64_t k = line_start + before.position / ISO_SCAN_CHUNK; k < chunk; k++)
            push(&before, await(r, k), ISO_SCAN_CHUNK);

        const int64_t fetched = r->next++;
        const int64_t ahead =
            fetched < r->count ? chunk_offset(r, fetched) - chunk_offset(r, chunk) : 0;
        const cursor line = cursor_at(&r->plan->lines, chunk / r->per_line);
        totals t = before;
        scan_line(&o, &line, &t, min_i64(t.position + ISO_SCAN_CHUNK, r->plan->axis.size), ahead);
        chunk = following;
        following = fetched;
    }
    close_outlet(&o);
}

static void scan_rows(const iso_scan_plan *plan, void *scratch)
{
    const int64_t threads = iso_get_num_threads();
    if (scratch && threads > 1 && plan->lines.count < 4 * threads) {
        look_back r = {
            .plan = plan, .per_line = ceil_div(plan->axis.size, ISO_SCAN_CHUNK), .slots = scratch};
        r.count = r.per_line * plan->lines.count;
        memset(scratch, 0, iso_cpu_scan_workspace(plan));
        iso_parallel(min_i64(threads, r.count / 4), scan_chunks, &r);
    } else {
        iso_parallel(ceil_div(plan->lines.count, lines_per_task(plan)), scan_whole_lines,
                     (void *)plan);
    }
}
