#include "cpu/kernels/rows_group.h"

#include "cpu/kernels/rows_move.h"
#include "cpu/kernels/rows_totals.h"

/* How far to prefetch along rows that are read or written only once. */
enum { NEAR_BYTES = 64 * sizeof(vf32) };

typedef struct group {
    const row_job *job;
    iso_dim at;          /* the offsets of its first row */
    int64_t rows, width; /* `width` vectors have a lane for each row */
    int pass;
    vf32 *chunk_totals;
    row_lanes stats[ROW_STATS];
} group;

typedef struct worker {
    row_tile tile;
    row_patch patch;  /* its cursor is at tile.first */
    bool has_weights; /* those of a whole row are in the tile already */
    row_buffer x[2 + ROW_RECORD], y;
    vf32 line_totals[ROW_TOTALS][ROW_LARGE_TILE * ROW_MOST_LINES];
    total_stack stacks[ROW_TOTALS];
} worker;

static int total_count(const group *g) { return row_total_count(g->job->op->steps, g->pass); }

static total_kind kind_of(const group *g, int total)
{
    const row_job *j = g->job;
    return (total_kind){j->op->steps->totals[g->pass][total], j->op->is_float, (int)j->size};
}

static void open_stack(total_stack *stack, const group *g, int total)
{
    stack->kind = kind_of(g, total);
    stack->width = g->width;
    stack->count = 0;
}

static void open_worker(worker *w, const row_job *j)
{
    w->has_weights = false;
    w->tile = (row_tile){.along = j->along, .parameters = &j->plan->parameters};
    w->patch = (row_patch){j->plan, j->along, j->halves, .at = cursor_at(&j->plan->row, 0)};
}

/* Memory should be busy all the time. So where dense groups are small, each pass that makes totals
 * asks for its share of the next group. Otherwise a tile asks for what follows it. */
static row_grid memory_ahead(const group *g, const row_patch *patch, int k, int64_t first)
{
    const row_job *j = g->job;
    const iso_rows *plan = j->plan;
    const iso_row_steps *steps = j->op->steps;
    const int64_t size = dtype_bytes(plan->dtypes[k]);
    const int64_t across = plan->rows.dims[0].strides[k] * size;
    const int64_t along = plan->row.dims[0].strides[k] * size;
    const int64_t length = plan->row.count;
    const bool is_dense = along == size && across == length * size;
    const bool is_converted = size < j->size && !j->halves;
    const int passes = k ? row_sharing_passes(steps) : 1;
    row_grid ahead = PER_ISA(iso_cpu_locate_patch)(patch, k);
    if (j->along && along == size && (is_dense || length > j->tile_places) &&
        (j->chunk || !k || row_reads_once(steps))) {
        /* A tile that is converted has been read by now. */
        ahead.at += (uintptr_t)(k && is_converted ? g->rows * patch->count * size : NEAR_BYTES);
    } else if (j->chunk || !is_dense) {
        ahead.at +=
            (uintptr_t)(length > j->tile_places ? j->tile_places * along : g->rows * across);
    } else {
        const int64_t bytes = g->rows * across;
        const int64_t done = min_i64(g->pass, passes - 1) * bytes + first * size;
        const int share = (int[]){0, 1024, 512, 342, 256}[passes]; /* of 1024 */
        ahead.at += (uintptr_t)(bytes - first * size + (done * share >> 10));
        ahead.line = ahead.line * share >> 10;
        ahead.step = (j->lanes * size * share + 960) >> 10;
    }
    return ahead;
}

static const row_patch *move_patch(const group *g, worker *w, int64_t first, int64_t count)
{
    if (first != w->tile.first)
        w->patch.at = cursor_at(&g->job->plan->row, first);
    w->tile.first = first;
    w->patch.origin = g->at.strides;
    w->patch.rows = g->rows;
    w->patch.count = count;
    return &w->patch;
}

static void read_tile(const group *g, worker *w, const row_patch *patch, bool is_whole)
{
    const iso_row_steps *steps = g->job->op->steps;
    const bool has_records = steps->extras[0] == ROW_RECORDS;
    const bool takes_records = has_records && !patch->along;
    const bool has_weights = takes_records || (is_whole && w->has_weights);
    for (int k = 0; k < (has_weights ? 2 : 2 + ROW_RECORD); k++) {
        const int field = k >= 2 && has_records ? k - 2 : 0;
        if (row_pass_reads(steps, is_whole ? steps->passes : g->pass, k))
            w->tile.x[k] = PER_ISA(iso_cpu_read_patch)(patch, 1 + k - field, field, w->x[k]);
    }
    if (takes_records)
        w->tile.x[2].at = (uintptr_t)patch->plan->rows.data[ROW_FIRST_EXTRA] +
                          (uintptr_t)(w->tile.first * ROW_RECORD * g->job->size);
    w->has_weights = is_whole;
    w->tile.halves = patch->halves && w->tile.x[0].at != (uintptr_t)w->x[0];
}

/* Runs the group's pass on the tile that starts at place `first`. */
static void run_tile(const group *g, worker *w, int64_t first, int64_t count)
{
    const row_job *j = g->job;
    const iso_row_steps *steps = j->op->steps;
    const row_patch *patch = move_patch(g, w, first, count);
    const bool is_whole = count == j->plan->row.count;
    if (!is_whole || !g->pass)
        read_tile(g, w, patch, is_whole);
    row_tile *tile = &w->tile;
    const int64_t words = (j->along ? count : g->rows) * j->size / 4;
    tile->lines = j->along ? g->rows : g->width;
    tile->steps = j->along ? ceil_div(words, LANES) : count;
    tile->last_words = (int)((words - 1) % LANES) + 1;
    tile->stats = g->stats;
    const bool maps = g->pass == steps->passes;
    for (int k = !maps; k <= (maps && j->along && !row_map_prefetches(steps) ? 0 : steps->inputs);
         k++)
        tile->ahead[k] =
            k || !j->streams ? memory_ahead(g, patch, k, first) : (row_grid){(uintptr_t)w, 0, 0};
    if (maps) {
        tile->y = PER_ISA(iso_cpu_place_patch)(patch, w->y);
        tile->streams = j->streams && tile->y.at != (uintptr_t)w->y;
    }
    j->op->run(g->pass, tile);
    if (maps && tile->y.at == (uintptr_t)w->y)
        PER_ISA(iso_cpu_write_patch)(patch, w->y);
}

/* A range that needs no buffer is one tile, however long it is. */
static int64_t places_in_tile(const group *g, worker *w, int64_t begin, int64_t end)
{
    const row_job *j = g->job;
    const iso_row_steps *steps = j->op->steps;
    if (end - begin <= j->tile_places || steps->maps)
        return j->tile_places;
    const row_patch *patch = move_patch(g, w, begin, end - begin);
    for (int k = 1; k <= ROW_FIRST_EXTRA; k++)
        if (row_pass_reads(steps, steps->passes, k - 1) &&
            !PER_ISA(iso_cpu_reads_in_place)(patch, k))
            return j->tile_places;
    return end - begin;
}

/* Runs the group's pass over a range of places. Each total is `pitch` vectors after the last. */
static void run_range(const group *g, worker *w, int64_t begin, int64_t end, vf32 *totals,
                      int64_t pitch)
{
    const bool along = g->job->along;
    const bool picks = g->job->op->steps->picks;
    const int count = picks ? 0 : total_count(g);
    const int64_t most = places_in_tile(g, w, begin, end);
    const bool stacks = !along || end - begin > most || begin == end;
    for (int t = 0; t < count; t++) {
        open_stack(&w->stacks[t], g, t);
        w->tile.totals[t] = along ? w->line_totals[t] : w->stacks[t].levels;
    }
    for (int t = 0; picks && t < ROW_TOTALS; t++)
        w->tile.totals[t] = memset(totals + t * pitch, 0, (size_t)g->width * sizeof *totals);
    for (int64_t first = begin; first < end; first += most) {
        w->tile.blocks = (first - begin) / ROW_BLOCK;
        run_tile(g, w, first, min_i64(most, end - first));
        for (int t = 0; along && t < count; t++) {
            vf32 *to = totals + t * pitch;
            PER_ISA(iso_cpu_total_fold)(w->stacks[t].kind, to, w->line_totals[t], g->rows);
            if (stacks)
                PER_ISA(iso_cpu_total_push)(&w->stacks[t], to);
        }
    }
    for (int t = 0; stacks && t < count; t++) {
        if (!along)
            w->stacks[t].count = ceil_div(end - begin, ROW_BLOCK);
        PER_ISA(iso_cpu_total_finish)(&w->stacks[t], totals + t * pitch);
    }
}

static vf32 *chunk_totals(const group *g, int64_t chunk, int total)
{
    return g->chunk_totals + (chunk * ROW_TOTALS + total) * g->width;
}

static void run_chunk(void *context, int64_t chunk)
{
    const group *g = context;
    const row_job *j = g->job;
    worker w;
    open_worker(&w, j);
    run_range(g, &w, chunk * j->chunk, min_i64((chunk + 1) * j->chunk, j->plan->row.count),
              chunk_totals(g, chunk, 0), g->width);
    v_stream_fence();
}

/* Out of line, so that other calls do without its stack. */
static __attribute__((noinline)) void merge_chunks(const group *g, int64_t chunks,
                                                   row_lanes *totals)
{
    for (int t = 0; t < total_count(g); t++) {
        total_stack stack;
        open_stack(&stack, g, t);
        for (int64_t chunk = 0; chunk < chunks; chunk++)
            PER_ISA(iso_cpu_total_push)(&stack, chunk_totals(g, chunk, t));
        PER_ISA(iso_cpu_total_finish)(&stack, totals[t]);
    }
}

/* Each row takes the place from the first chunk that has its greatest key. */
static void merge_picks(const group *g, int64_t chunks, row_lanes *totals)
{
    for (int t = 0; t < ROW_TOTALS; t++)
        memcpy(totals[t], chunk_totals(g, 0, t), (size_t)g->width * sizeof(vf32));
    for (int64_t chunk = 1; chunk < chunks; chunk++) {
        for (int64_t i = 0; i < g->width; i++) {
            const vf32 best = totals[0][i];
            const vf32 key = chunk_totals(g, chunk, 0)[i];
            const vu32 wins =
                g->job->size == 4 ? (vu32)((vu32)best < (vu32)key) : (vu32)((vu64)best < (vu64)key);
            for (int t = 0; t < ROW_TOTALS; t++)
                totals[t][i] = (vf32)(((vu32)chunk_totals(g, chunk, t)[i] & wins) |
                                      ((vu32)totals[t][i] & ~wins));
        }
    }
}

static void write_results(group *g)
{
    const iso_rows *plan = g->job->plan;
    const iso_row_steps *steps = g->job->op->steps;
    for (int e = 0, k = ROW_FIRST_EXTRA; e < ROW_EXTRAS; e++, k++) {
        const int64_t offset = g->at.strides[k];
        if (steps->extras[e] == ROW_OUTPUT)
            PER_ISA(iso_cpu_write_stat)
        (plan, k, offset, g->rows, g->stats[ROW_STATS - ROW_EXTRAS + e]);
        for (int i = 0; steps->extras[e] == ROW_RECORD_OUTPUT && i < ROW_RECORD; i++)
            PER_ISA(iso_cpu_write_stat)(plan, k, offset + i, g->rows, g->stats[i]);
    }
    if (!steps->maps)
        PER_ISA(iso_cpu_write_stat)(plan, 0, g->at.y, g->rows, g->stats[0]);
}

static bool skips_pass(const group *g)
{
    const size_t size = (size_t)g->job->size;
    const char *first = (const char *)g->stats[0];
    const void *one = size == 4 ? (const void *)&(float){1} : &(double){1};
    return g->job->op->steps->may_skip && g->pass == 1 && memcmp(first, one, size) == 0 &&
           memcmp(first, first + size, (size_t)(g->rows - 1) * size) == 0;
}

/* Leaves the totals as they are if the pass would only repeat them. */
static void run_pass(group *g, worker *w, row_lanes *totals)
{
    const row_job *j = g->job;
    if (skips_pass(g))
        return;
    if (w) {
        run_range(g, w, 0, j->plan->row.count, totals[0], ROW_MOST_WIDTH);
        return;
    }
    const int64_t chunks = ceil_div(j->plan->row.count, j->chunk);
    iso_parallel(chunks, run_chunk, g);
    if (j->op->steps->picks)
        merge_picks(g, chunks, totals);
    else
        merge_chunks(g, chunks, totals);
}

static void open_group(group *g, const row_job *j, int64_t number)
{
    const iso_rows *plan = j->plan;
    const int64_t line = plan->rows.dims[0].size;
    const int64_t first = number % j->per_line * j->group_rows;
    g->job = j;
    g->at = iso_layout_offsets(&plan->rows, ISO_MAX_OPERANDS, number / j->per_line * line + first);
    g->rows = min_i64(j->group_rows, line - first);
    g->width = ceil_div(g->rows * j->size, sizeof(vf32));
    g->pass = 0;
    g->chunk_totals = j->chunk_totals ? j->chunk_totals + number * j->totals_pitch : NULL;
    for (int64_t i = 0; i < g->width; i++)
        for (int stat = 0; stat < ROW_STATS; stat++)
            g->stats[stat][i] = v_splat_f32(0);
    for (int e = 0, k = ROW_FIRST_EXTRA; e < ROW_EXTRAS; e++, k++)
        if (j->op->steps->extras[e] == ROW_INPUT)
            PER_ISA(iso_cpu_read_stat)
    (plan, k, g->at.strides[k], g->rows, g->stats[ROW_STATS - ROW_EXTRAS + e]);
}

/* With no worker, threads share the group. */
static void run_group(const row_job *j, int64_t number, worker *w)
{
    const iso_rows *plan = j->plan;
    const iso_row_steps *steps = j->op->steps;
    group g;
    open_group(&g, j, number);
    row_lanes totals[ROW_TOTALS];
    for (g.pass = 0; g.pass < row_pass_count(steps); g.pass++) {
        run_pass(&g, w, totals);
        if (steps->picks)
            memcpy(g.stats[0], totals[1], (size_t)(g.rows * j->size));
        else if (g.pass < steps->passes)
            j->op->finish(g.pass, g.stats, totals, g.width, &plan->parameters);
    }
    write_results(&g);
}

void PER_ISA(iso_cpu_run_groups)(void *context, int64_t task)
{
    const row_job *j = context;
    worker w;
    open_worker(&w, j);
    for (int64_t i = task * j->per_task; i < min_i64((task + 1) * j->per_task, j->groups); i++)
        run_group(j, i, &w);
    v_stream_fence();
}

void PER_ISA(iso_cpu_run_shared_groups)(void *context, int64_t task)
{
    (void)task;
    const row_job *j = context;
    for (int64_t i = 0; i < j->groups; i++)
        run_group(j, i, NULL);
}

void PER_ISA(iso_cpu_run_chunk)(const row_job *j, int64_t chunk)
{
    for (int64_t i = 0; i < j->groups; i++) {
        group g;
        open_group(&g, j, i);
        run_chunk(&g, chunk);
    }
}

void PER_ISA(iso_cpu_finish_group)(void *context, int64_t number)
{
    const row_job *j = context;
    group g;
    row_lanes totals[ROW_TOTALS];
    open_group(&g, j, number);
    merge_chunks(&g, ceil_div(j->plan->row.count, j->chunk), totals);
    j->op->finish(0, g.stats, totals, g.width, &j->plan->parameters);
    write_results(&g);
}
