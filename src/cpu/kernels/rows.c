/* Rows are taken in groups, whose stats have a lane for each row. A group is one tile if it fits.
 * Then it is read or converted only once, and stays in the first-level cache between passes. */
#include "cpu/kernels/rows_move.h"
#include "cpu/kernels/rows_totals.h"
#include "cpu/kernels/writer.h"

/* Threads share a group of at least this many bytes, in up to so many chunks. A smaller group fits
 * the second-level cache, together with the next. */
enum { SHARED_BYTES = 1 << 19, MOST_CHUNKS = 64 };

/* Where tiles lie along the rows: the rows in a group, and a length that each is longer than. */
enum { MOST_LINES = 64, SHORT_ROW = 16 };

/* A tile that is read once, where it lies, need not fit a buffer. It is this many times as large,
 * since memory is idle between tiles. */
enum { LARGE_TILE = 4 };

/* How far a single pass along dense rows prefetches. */
enum { NEAR_BYTES = 4096 };

typedef struct job {
    const iso_rows *plan;
    const cpu_row_operator *op;
    bool along, streams;
    int64_t size, lanes;      /* a lane's bytes, and a vector's lanes */
    int64_t group_rows;       /* at most */
    int64_t tile_places;      /* a power of two */
    int64_t per_line, groups; /* groups along the rows' fastest axis, and in all */
    int64_t per_task, chunk;  /* groups in a task; places in a chunk of a shared group, or 0 */
    vf32 *chunk_totals;
} job;

typedef struct group {
    const job *job;
    iso_dim at;          /* the offsets of its first row */
    int64_t rows, width; /* `width` vectors have a lane for each row */
    int pass;
    row_lanes stats[ROW_STATS];
} group;

typedef struct worker {
    row_tile tile;
    bool has_weights; /* those of a whole row are in the tile already */
    row_buffer x[2 + ROW_RECORD], y;
    vf32 block_totals[ROW_TOTALS][LARGE_TILE * (ROW_MOST_WIDTH + MOST_LINES)];
    total_stack stacks[ROW_TOTALS];
} worker;

static int total_count(const group *g) { return row_total_count(g->job->op->steps, g->pass); }

static void open_stack(total_stack *stack, const group *g, int total)
{
    const job *j = g->job;
    stack->kind = (total_kind){j->op->steps->totals[g->pass][total], j->op->is_float, (int)j->size};
    stack->width = g->width;
    stack->count = 0;
}

static void open_worker(worker *w, const job *j)
{
    w->has_weights = false;
    w->tile = (row_tile){.along = j->along,
                         .parameters = &j->plan->parameters,
                         .totals = {w->block_totals[0], w->block_totals[1]}};
}

/* Memory should be busy all the time. So where dense groups are small, each pass asks for its share
 * of the next group. Otherwise a tile asks for what follows it. */
static row_grid memory_ahead(const group *g, const row_patch *patch, int k, int64_t first)
{
    const job *j = g->job;
    const iso_rows *plan = j->plan;
    const int64_t size = dtype_bytes(plan->dtypes[k]);
    const int64_t across = plan->rows.dims[0].strides[k] * size;
    const int64_t along = plan->row.dims[0].strides[k] * size;
    const row_grid here = PER_ISA(iso_cpu_locate_patch)(patch, k);
    const int64_t next = patch->count < plan->row.count ? patch->count * along : g->rows * across;
    if (j->chunk || along != size || across != plan->row.count * size)
        return (row_grid){here.at + (uintptr_t)next, here.line, here.step};
    const iso_row_steps *steps = j->op->steps;
    const int passes = steps->passes + steps->maps - steps->may_skip;
    if (passes == 1 && j->along)
        return (row_grid){here.at + NEAR_BYTES, here.line, here.step};
    const int pass = g->pass - (steps->may_skip && g->pass);
    const int64_t bytes = g->rows * across;
    const int share = 1024 / passes + 1; /* of 1024 */
    return (row_grid){
        here.at + (uintptr_t)(bytes - first * size + ((pass * bytes + first * size) * share >> 10)),
        here.line * share >> 10, (j->lanes * size * share + 1020) >> 10};
}

static void read_tile(const group *g, worker *w, const row_patch *patch, bool is_whole)
{
    const iso_row_steps *steps = g->job->op->steps;
    const bool has_records = steps->extras[0] == ROW_RECORDS;
    for (int k = 0; k < (is_whole && w->has_weights ? 2 : 2 + ROW_RECORD); k++) {
        const int field = k >= 2 && has_records ? k - 2 : 0;
        if (row_pass_reads(steps, is_whole ? steps->passes : g->pass, k))
            w->tile.x[k] = PER_ISA(iso_cpu_read_patch)(patch, 1 + k - field, field, w->x[k]);
    }
    w->has_weights = is_whole;
}

/* Runs the group's pass on the tile that starts at place `first`. */
static void run_tile(const group *g, worker *w, int64_t first, int64_t count)
{
    const job *j = g->job;
    const iso_row_steps *steps = j->op->steps;
    const row_patch patch = {j->plan, j->along, g->at.strides, cursor_at(&j->plan->row, first),
                             g->rows, count};
    const bool is_whole = count == j->plan->row.count;
    if (!is_whole || !g->pass)
        read_tile(g, w, &patch, is_whole);
    row_tile *tile = &w->tile;
    const int64_t words = (j->along ? count : g->rows) * j->size / 4;
    tile->lines = j->along ? g->rows : g->width;
    tile->steps = j->along ? ceil_div(words, LANES) : count;
    tile->last_words = (int)((words - 1) % LANES) + 1;
    tile->first = first;
    tile->stats = g->stats;
    for (int k = !steps->maps; k <= steps->inputs; k++)
        tile->ahead[k] =
            k || !j->streams ? memory_ahead(g, &patch, k, first) : (row_grid){(uintptr_t)w, 0, 0};
    if (g->pass == steps->passes) {
        tile->y = PER_ISA(iso_cpu_place_patch)(&patch, w->y);
        tile->streams = j->streams && tile->y.at != (uintptr_t)w->y;
    }
    j->op->run(g->pass, tile);
    if (g->pass == steps->passes && tile->y.at == (uintptr_t)w->y)
        PER_ISA(iso_cpu_write_patch)(&patch, w->y);
}

/* Runs the group's pass over a range of places. Each total is `pitch` vectors after the last. */
static void run_range(const group *g, worker *w, int64_t begin, int64_t end, vf32 *totals,
                      int64_t pitch)
{
    const int count = total_count(g);
    const int64_t most = g->job->tile_places;
    for (int t = 0; t < count; t++)
        open_stack(&w->stacks[t], g, t);
    for (int64_t first = begin; first < end; first += most) {
        run_tile(g, w, first, min_i64(most, end - first));
        for (int t = 0; t < count; t++) {
            PER_ISA(iso_cpu_total_collapse)(w->stacks[t].kind, &w->tile, w->block_totals[t]);
            PER_ISA(iso_cpu_total_push)(&w->stacks[t], w->block_totals[t]);
        }
    }
    for (int t = 0; t < count; t++)
        PER_ISA(iso_cpu_total_finish)(&w->stacks[t], totals + t * pitch);
}

static vf32 *chunk_totals(const group *g, int64_t chunk, int total)
{
    return g->job->chunk_totals + (chunk * ROW_TOTALS + total) * g->width;
}

static void run_chunk(void *context, int64_t chunk)
{
    const group *g = context;
    const job *j = g->job;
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
    const job *j = g->job;
    if (skips_pass(g))
        return;
    if (w) {
        run_range(g, w, 0, j->plan->row.count, totals[0], ROW_MOST_WIDTH);
    } else {
        iso_parallel(ceil_div(j->plan->row.count, j->chunk), run_chunk, g);
        merge_chunks(g, ceil_div(j->plan->row.count, j->chunk), totals);
    }
}

/* With no worker, threads share the group. */
static void run_group(const job *j, int64_t number, worker *w)
{
    const iso_rows *plan = j->plan;
    const iso_row_steps *steps = j->op->steps;
    const int64_t line = plan->rows.dims[0].size;
    const int64_t first = number % j->per_line * j->group_rows;
    group g;
    g.job = j;
    g.at = iso_layout_offsets(&plan->rows, ISO_MAX_OPERANDS, number / j->per_line * line + first);
    g.rows = min_i64(j->group_rows, line - first);
    g.width = ceil_div(g.rows * j->size, sizeof(vf32));
    for (int64_t i = 0; i < g.width; i++)
        for (int stat = 0; stat < ROW_STATS; stat++)
            g.stats[stat][i] = v_splat_f32(0);
    for (int e = 0, k = ROW_FIRST_EXTRA; e < ROW_EXTRAS; e++, k++)
        if (steps->extras[e] == ROW_INPUT)
            PER_ISA(iso_cpu_read_stat)
    (plan, k, g.at.strides[k], g.rows, g.stats[ROW_STATS - ROW_EXTRAS + e]);
    row_lanes totals[ROW_TOTALS];
    for (g.pass = 0; g.pass < steps->passes + steps->maps; g.pass++) {
        run_pass(&g, w, totals);
        if (g.pass < steps->passes)
            j->op->finish(g.pass, g.stats, totals, g.width, &plan->parameters);
    }
    write_results(&g);
}

static void run_groups(void *context, int64_t task)
{
    const job *j = context;
    worker w;
    open_worker(&w, j);
    for (int64_t i = task * j->per_task; i < min_i64((task + 1) * j->per_task, j->groups); i++)
        run_group(j, i, &w);
    v_stream_fence();
}

/* One task, for the sake of the floating-point mode. */
static void run_shared_groups(void *context, int64_t task)
{
    (void)task;
    const job *j = context;
    for (int64_t i = 0; i < j->groups; i++)
        run_group(j, i, NULL);
}

static int bit_length(int64_t count) { return 64 - __builtin_clzll((uint64_t)count); }

/* A short row is quickest with a lane to itself. So are a few columns, if they are dense. */
static bool lies_along(const iso_rows *plan, int64_t lanes)
{
    const iso_dim *line = plan->rows.dims;
    if (2 * line->size < lanes)
        return !iso_rows_are_columns(plan) || line->x != 1 || plan->row.dims[0].x != line->size;
    return !iso_rows_are_columns(plan) && plan->row.count > SHORT_ROW;
}

static bool has_large_tiles(const iso_rows *plan, const iso_row_steps *steps)
{
    return steps->inputs == 1 && steps->passes - steps->may_skip == 1 && !steps->maps &&
           plan->dtypes[1] == plan->as[1] && plan->row.ndim == 1 && plan->row.dims[0].x == 1;
}

static job plan_job(const iso_rows *plan, const iso_row_steps *steps)
{
    job j = {.plan = plan, .size = dtype_bytes(plan->as[1])};
    j.lanes = (int64_t)sizeof(vf32) / j.size;
    j.along = lies_along(plan, j.lanes);
    const int64_t length = max_i64(plan->row.count, 1);
    const int64_t line = plan->rows.dims[0].size;
    if (j.along) {
        const int64_t scale = has_large_tiles(plan, steps) ? LARGE_TILE : 1;
        j.tile_places = scale * ROW_TILE_BYTES / j.size;
        j.group_rows =
            min_i64(min_i64(line, scale * MOST_LINES), max_i64(1, j.tile_places / length));
    } else {
        const int64_t width =
            length <= SHORT_ROW
                ? ROW_TILE_VECTORS / SHORT_ROW /* so that a group is one tile */
                : min_i64(ROW_MOST_WIDTH, TOTAL_STACK_VECTORS / bit_length(length / ROW_BLOCK + 1));
        j.group_rows = min_i64(line, width * j.lanes);
        j.tile_places = INT64_C(1)
                        << (bit_length(ROW_TILE_VECTORS / ceil_div(j.group_rows, j.lanes)) - 1);
    }
    j.per_line = ceil_div(line, j.group_rows);
    j.groups = j.per_line * (plan->rows.count / line);
    j.per_task = ceil_div(TASK_VALUES, length * j.group_rows);
    if (length * j.group_rows * j.size >= SHARED_BYTES)
        for (j.chunk = j.tile_places;
             j.chunk * j.group_rows < TASK_VALUES / 2 || j.chunk * MOST_CHUNKS < length;)
            j.chunk *= 2;
    return j;
}

static size_t workspace(const iso_rows *plan, const iso_row_steps *steps)
{
    const job j = plan_job(plan, steps);
    if (!j.chunk)
        return 0;
    const int64_t vectors =
        ceil_div(plan->row.count, j.chunk) * ROW_TOTALS * ceil_div(j.group_rows, j.lanes);
    return (size_t)(vectors + 1) * sizeof(vf32);
}

/* Stores that pass the caches by must be aligned, so every row of y has to be. */
static bool streams(const job *j)
{
    const iso_rows *plan = j->plan;
    uint64_t offsets = (uintptr_t)plan->rows.y;
    for (int d = 0; plan->rows.count > 1 && d < plan->rows.ndim; d++)
        offsets |= (uint64_t)(plan->rows.dims[d].y * j->size);
    return j->along && plan->dtypes[0] == plan->as[0] && plan->row.ndim == 1 &&
           offsets % sizeof(vf32) == 0 &&
           should_stream(&plan->rows, plan->rows.count * plan->row.count * j->size, ROW_TILE_BYTES);
}

static void run(const iso_rows *plan, const cpu_row_operator *op, void *scratch)
{
    job j = plan_job(plan, op->steps);
    j.op = op;
    j.streams = streams(&j);
    const int64_t threads = iso_get_num_threads();
    if (!j.chunk || threads == 1 || j.groups >= 4 * threads) {
        iso_parallel(ceil_div(j.groups, j.per_task), run_groups, &j);
        return;
    }
    j.chunk_totals = (void *)((char *)scratch + -(uintptr_t)scratch % sizeof(vf32));
    iso_parallel(1, run_shared_groups, &j);
}

const iso_cpu_rows_engine PER_ISA(iso_cpu_rows_engine) = {workspace, run};
