/* Cumsum with vectors along the line.
 *
 * A block of vectors is scanned in registers, and then takes the totals of the
 * aligned blocks before it, smallest first. Those are kept on a stack, one for
 * each set bit of the position. */
#include "cpu/cursor.h"
#include "cpu/kernels/entry.h"
#include "cpu/kernels/prefetch.h"
#include "cpu/kernels/writer.h"
#include "cpu/pool.h"
#include "math/f32.h"

#include <stdatomic.h>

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

ISO_MATH void add_to_all(vf32 *v, int count, float carry)
{
    UNROLL
    for (int i = 0; i < count; i++)
        v[i] += carry;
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
        add_to_all(v, count, t->sums[--left]);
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
                add_to_all(v, VECTORS, t->sums[depth - 1 - i]);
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

static void gather(float *to, const float *x, int64_t stride, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        to[i] = x[i * stride];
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
            should_stream(&plan->lines, plan->lines.count * axis.size, axis.size);
        scan_run(y + t->position, x + t->position, end - t->position, t, plan->exclusive, streaming,
                 ahead);
        return;
    }
    for (int64_t at = t->position; at < end; at += BUFFER) {
        float buffer[BUFFER];
        const int64_t count = min_i64(BUFFER, end - at);
        gather(buffer, x + at * axis.x, axis.x, count);
        scan_run(buffer, buffer, count, t, plan->exclusive, false, 0);
        for (int64_t i = 0; i < count; i++)
            y[(at + i) * axis.y] = buffer[i];
    }
}

/* ---- Many lines: each is one thread's ---- */

static int64_t lines_per_task(const iso_scan_plan *plan)
{
    return ceil_div(TASK_VALUES, plan->axis.size);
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
            gather(buffer, from, stride, ISO_COUNT(buffer));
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
