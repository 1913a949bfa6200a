/* Shares a cumsum's lines among threads. */
#include "cpu/kernels/entry.h"
#include "cpu/kernels/scan_line.h"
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
    const int64_t n = plan->axis.size;
    const bool short_lines = n < BLOCK && plan->axis.y == 1 && plan->axis.x == 1;
    for (int64_t left = min_i64(lines_per_task(plan), plan->lines.count - first); left;) {
        const int64_t lines = short_lines ? cursor_run(&line, left) : 1;
        if (!short_lines) {
            totals t;
            t.position = t.depth = 0;
            scan_line(plan, &line, &t, n, AHEAD);
        } else if (n <= LANES) {
            scan_short_lines(plan, &line, lines, 1);
        } else if (n <= BLOCK / 4) {
            scan_short_lines(plan, &line, lines, VECTORS / 4);
        } else if (n <= BLOCK / 2) {
            scan_short_lines(plan, &line, lines, VECTORS / 2);
        } else {
            scan_short_lines(plan, &line, lines, VECTORS);
        }
        cursor_advance(&line, lines);
        left -= lines;
    }
}

/* ---- Few, long lines: threads share each in chunks ----
 *
 * Memory is read once. While a thread scans one chunk it prefetches a later one,
 * which it then sums from its cache and publishes a whole turn before scanning it.
 * Chunks are claimed in order and published before their owner waits for any
 * later one, so the waits always end. */

typedef struct relay {
    const iso_scan_plan *plan;
    int64_t per_line, count;
    _Atomic uint64_t *slots; /* a ready bit above a total's bits */
    _Atomic int64_t next;
} relay;

/* The pairwise sum of a whole chunk. */
static float chunk_total(const float *x, int64_t stride)
{
    vf32 sums[ISO_SCAN_CHUNK / LANES / 8];
    for (int64_t i = 0; i < (int64_t)ISO_COUNT(sums); i++) {
        float buffer[8 * LANES];
        const float *from = x + i * 8 * LANES * stride;
        if (stride != 1) {
            copy_elements(buffer, 1, from, stride, ISO_COUNT(buffer), sizeof *buffer);
            from = buffer;
        }
        vf32 v[4];
        UNROLL
        for (int64_t k = 0; k < 4; k++)
            v[k] = v_pair_sums(v_load(from + 2 * k * LANES), v_load(from + (2 * k + 1) * LANES));
        sums[i] = v_pair_sums(v_pair_sums(v[0], v[1]), v_pair_sums(v[2], v[3]));
    }
    for (size_t count = ISO_COUNT(sums) / 2; count; count /= 2)
        for (size_t i = 0; i < count; i++)
            sums[i] = v_pair_sums(sums[2 * i], sums[2 * i + 1]);
    return v_prefix(sums[0])[LANES - 1];
}

static int64_t chunk_offset(const relay *r, int64_t chunk)
{
    return cursor_at(&r->plan->lines, chunk / r->per_line).x +
           chunk % r->per_line * ISO_SCAN_CHUNK * r->plan->axis.x;
}

static void publish(relay *r, int64_t chunk)
{
    if (chunk >= r->count || chunk % r->per_line == r->per_line - 1)
        return;
    const float *x = (const float *)r->plan->lines.x + chunk_offset(r, chunk);
    const uint32_t bits = v_bits(v_splat(chunk_total(x, r->plan->axis.x)))[0];
    atomic_store_explicit(&r->slots[chunk], UINT64_C(1) << 32 | bits, memory_order_relaxed);
}

static float await(relay *r, int64_t chunk)
{
    for (unsigned turns = 0;; iso_pause(&turns)) {
        const uint64_t word = atomic_load_explicit(&r->slots[chunk], memory_order_relaxed);
        if (word)
            return f32_constant((uint32_t)word)[0];
    }
}

static void scan_chunks(void *context, int64_t worker)
{
    (void)worker;
    relay *r = context;
    totals before = {0}; /* of the chunks that precede the current one on its line */
    int64_t line_start = 0;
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
        scan_line(r->plan, &line, &t, min_i64(t.position + ISO_SCAN_CHUNK, r->plan->axis.size),
                  ahead);
        chunk = following;
        following = fetched;
    }
}

void PER_ISA(iso_cpu_scan)(const iso_scan_plan *plan, void *scratch)
{
    const iso_dim across = plan->lines.dims[0];
    const int64_t threads = iso_get_num_threads();
    if (across.y == 1 && across.x == 1 && across.size >= 4) {
        PER_ISA(iso_cpu_scan_columns)(plan);
    } else if (scratch && threads > 1 && plan->lines.count < 4 * threads) {
        relay r = {
            .plan = plan, .per_line = ceil_div(plan->axis.size, ISO_SCAN_CHUNK), .slots = scratch};
        r.count = r.per_line * plan->lines.count;
        memset(scratch, 0, iso_cpu_scan_workspace(plan));
        iso_parallel(min_i64(threads, r.count / 4), scan_chunks, &r);
    } else {
        iso_parallel(ceil_div(plan->lines.count, lines_per_task(plan)), scan_whole_lines,
                     (void *)plan);
    }
}
