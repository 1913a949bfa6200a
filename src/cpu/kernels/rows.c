/* Rows are taken in groups, whose stats have a lane for each row. A tile's vectors lie along one
 * row of the group, or else across all of them, as for columns. */
#include "cpu/kernels/rows_move.h"

#include "cpu/kernels/prefetch.h"

/* Threads share a group of at least this many bytes, in up to so many chunks. */
enum { SHARED_BYTES = 1 << 19, MOST_CHUNKS = 64 };

/* A group along rows should stay in the first-level cache between passes. */
enum { GROUP_BYTES = 1 << 14 };

typedef struct job {
    const iso_rows *plan;
    const cpu_row_operator *op;
    bool along, streaming;
    int64_t size, lanes;      /* a lane's bytes, and a vector's lanes */
    int64_t group_rows;       /* at most */
    int64_t per_line, groups; /* groups along the rows' fastest axis, and in all */
    int64_t per_task, chunk;  /* groups in a task; values in a chunk of a shared group, or 0 */
    vf32 (*chunk_totals)[ROW_TOTALS][ROW_MOST_WIDTH];
} job;

typedef struct group {
    const job *job;
    iso_dim at;          /* the offsets of its first row */
    int64_t rows, width; /* `width` vectors have a lane for each row */
    int pass;
    row_stats stats[ROW_MOST_WIDTH];
} group;

static int total_count(const group *g)
{
    const iso_row_steps *steps = g->job->op->steps;
    return g->pass == steps->passes ? 0 : steps->totals[g->pass][1] ? 2 : 1;
}

static total_kind kind_of(const group *g, int total)
{
    const job *j = g->job;
    return (total_kind){j->op->steps->totals[g->pass][total], j->op->is_float, (int)j->size,
                        j->along};
}

static void open_stack(total_stack *stack, const group *g, int total)
{
    stack->kind = kind_of(g, total);
    stack->width = g->job->along ? 1 : g->width;
    stack->count = 0;
}

/* A tile of one operand: `count` places of a row, or of all the group's rows, from the cursor on.
 */
static void move_tile(const group *g, int k, int64_t row, cursor at, int64_t count, vf32 *tile,
                      writer *w)
{
    const job *j = g->job;
    const iso_rows *plan = j->plan;
    const int64_t across = plan->rows.dims[0].strides[k];
    const int64_t stride = j->along ? plan->row.dims[0].strides[k] : across;
    const int64_t size = dtype_bytes(plan->dtypes[k]);
    for (char *line = (char *)tile; count;) {
        const int64_t places = j->along ? cursor_run(&at, count) : 1;
        const int64_t offset = g->at.strides[k] + row * across + at.offsets[k];
        const int64_t length = j->along ? places : g->rows;
        if (k == 0) {
            PER_ISA(iso_cpu_write_line)(plan, k, w, line, offset, stride, length);
        } else {
            const int64_t ahead = j->along ? 4096 : 8 * plan->row.dims[0].strides[k] * size;
            for (int64_t i = 0; stride == 1 && k < ROW_FIRST_EXTRA && i < length * size; i += 64)
                prefetch_bytes(plan->rows.data[k], offset * size + ahead + i, 64);
            PER_ISA(iso_cpu_read_line)(plan, k, line, offset, stride, length);
        }
        line += j->along ? places * j->size : g->width * (int64_t)sizeof(vf32);
        cursor_advance(&at, places);
        count -= places;
    }
}

/* Gives an input where it lies, if it can. */
static const char *read_tile(const group *g, int k, int64_t row, const cursor *at, int64_t count,
                             vf32 *buffer)
{
    const job *j = g->job;
    const iso_rows *plan = j->plan;
    if (!j->along || plan->dtypes[k] != plan->as[k] || plan->row.dims[0].strides[k] != 1 ||
        count % j->lanes || cursor_run(at, count) < count) {
        move_tile(g, k, row, *at, count, buffer, NULL);
        return (const char *)buffer;
    }
    const int64_t offset = g->at.strides[k] + row * plan->rows.dims[0].strides[k] + at->offsets[k];
    const char *x = (const char *)plan->rows.data[k] + offset * j->size;
    for (int64_t i = 0; !g->pass && i < count * j->size; i += 64)
        prefetch_bytes(x + i, 4096, 64);
    return x;
}

static vf32 repeat_lane(const job *j, vf32 lanes, int64_t lane)
{
    const uint32_t words = (uint32_t)j->size / 4;
    return v_pick(lanes, (v_lane_numbers() & (words - 1)) + (uint32_t)lane * words);
}

/* Unsigned lanes: `first`, and then `step` more in each. */
static vf32 counting(const job *j, int64_t first, uint32_t step)
{
    if (j->size == 4)
        return (vf32)(v_lane_numbers() * step + (uint32_t)first);
    return (vf32)(((vu64)(v_lane_numbers() * step) >> 33) + (uint64_t)first);
}

typedef struct worker {
    vf32 buffers[2 + ROW_RECORD + ROW_TOTALS][ROW_TILE_VECTORS + 1];
    total_stack stacks[ROW_TOTALS];
    writer y;
} worker;

/* Runs the group's pass over a range of one row, or of all of them. Leaves the totals on the
 * stacks. */
static void run_range(const group *g, worker *w, int64_t row, int64_t begin, int64_t end)
{
    const job *j = g->job;
    const iso_row_steps *steps = j->op->steps;
    const int totals = total_count(g);
    const bool has_terms = g->pass || !steps->sums_x;
    row_stats own;
    for (int i = 0; j->along && has_terms && i < ROW_STATS; i++)
        own.each[i] = repeat_lane(j, g->stats[0].each[i], row);
    row_tile tile = {.terms = {w->buffers[2 + ROW_RECORD], w->buffers[3 + ROW_RECORD]},
                     .stats = j->along ? &own : g->stats,
                     .width = j->along ? 1 : g->width,
                     .step = counting(j, j->along ? j->lanes : 1, 0),
                     .parameters = &j->plan->parameters};
    for (int t = 0; t < totals; t++)
        open_stack(&w->stacks[t], g, t);
    const int64_t most =
        j->along ? ROW_TILE_VECTORS * j->lanes : ROW_TILE_VECTORS / g->width / 8 * 8;
    for (int64_t first = begin; first < end; first += most) {
        const int64_t count = min_i64(most, end - first);
        const cursor at = cursor_at(&j->plan->row, first);
        for (int k = 0; k < steps->inputs; k++)
            tile.x[k] = read_tile(g, 1 + k, row, &at, count, w->buffers[k]);
        for (int e = 0; steps->weighted_passes % (2U << g->pass) && e < ROW_EXTRAS; e++)
            if (steps->extras[e] == ROW_WEIGHTS)
                tile.x[2 + e] =
                    read_tile(g, ROW_FIRST_EXTRA + e, row, &at, count, w->buffers[2 + e]);
        for (int i = 0; steps->extras[0] == ROW_RECORDS && i < ROW_RECORD; i++) {
            cursor field = at;
            field.offsets[ROW_FIRST_EXTRA] += i;
            tile.x[2 + i] = read_tile(g, ROW_FIRST_EXTRA, row, &field, count, w->buffers[2 + i]);
        }
        if (has_terms) {
            tile.height = j->along ? (count * j->size - 1) / (int64_t)sizeof(vf32) + 1 : count;
            tile.position = counting(j, first, j->along);
            j->op->terms(g->pass, &tile);
        }
        for (int t = 0; t < totals; t++)
            PER_ISA(iso_cpu_total_add)
        (&w->stacks[t], has_terms ? (char *)tile.terms[t] : tile.x[0], count);
        if (!totals)
            move_tile(g, 0, row, at, count, tile.terms[0], j->streaming ? &w->y : NULL);
    }
}

static void run_chunk(void *context, int64_t chunk)
{
    const group *g = context;
    const job *j = g->job;
    worker w;
    w.y = writer_open(NULL, false);
    run_range(g, &w, 0, chunk * j->chunk, min_i64((chunk + 1) * j->chunk, j->plan->row.count));
    writer_close(&w.y);
    for (int t = 0; t < total_count(g); t++) {
        vf32 *totals = j->chunk_totals[chunk][t];
        PER_ISA(iso_cpu_total_finish)(&w.stacks[t], totals);
        if (j->along)
            *totals = PER_ISA(iso_cpu_total_fold)(kind_of(g, t), totals, 1);
    }
}

/* These two run a pass, and give totals with a lane for each row. */

static void run_shared(group *g, worker *unused, vf32 (*totals)[ROW_MOST_WIDTH])
{
    (void)unused;
    const job *j = g->job;
    const int64_t chunks = ceil_div(j->plan->row.count, j->chunk);
    iso_parallel(chunks, run_chunk, g);
    for (int t = 0; t < total_count(g); t++) {
        total_stack stack;
        open_stack(&stack, g, t);
        stack.kind.along = false;
        for (int64_t chunk = 0; chunk < chunks; chunk++)
            PER_ISA(iso_cpu_total_push)(&stack, j->chunk_totals[chunk][t]);
        PER_ISA(iso_cpu_total_finish)(&stack, totals[t]);
    }
}

static void run_alone(group *g, worker *w, vf32 (*totals)[ROW_MOST_WIDTH])
{
    const job *j = g->job;
    const int count = total_count(g);
    for (int64_t row = 0; row < (j->along ? g->rows : 1); row++) {
        run_range(g, w, row, 0, j->plan->row.count);
        for (int t = 0; t < count; t++)
            PER_ISA(iso_cpu_total_finish)(&w->stacks[t], totals[t] + row);
    }
    for (int t = 0; j->along && t < count; t++)
        totals[t][0] = PER_ISA(iso_cpu_total_fold)(kind_of(g, t), totals[t], g->rows);
}

/* Between a stat and an operand that has one value for each row. */
static void move_stat(group *g, int stat, int k, int place, bool stores)
{
    const iso_rows *plan = g->job->plan;
    const int64_t stride = plan->rows.dims[0].strides[k];
    vf32 line[ROW_MOST_WIDTH];
    for (int64_t i = 0; i < g->width; i++)
        line[i] = g->stats[i].each[stat];
    if (!stores)
        PER_ISA(iso_cpu_read_line)(plan, k, line, g->at.strides[k], stride, g->rows);
    else if (plan->dtypes[k])
        PER_ISA(iso_cpu_write_line)(plan, k, NULL, line, g->at.strides[k] + place, stride, g->rows);
    for (int64_t i = 0; !stores && i < g->width; i++)
        g->stats[i].each[stat] = line[i];
}

static void move_extras(group *g, iso_row_extra role)
{
    for (int e = 0; e < ROW_EXTRAS; e++)
        if (g->job->op->steps->extras[e] == role)
            move_stat(g, ROW_STATS - ROW_EXTRAS + e, ROW_FIRST_EXTRA + e, 0, role == ROW_OUTPUT);
}

/* With no worker, threads share the group. */
static void run_group(const job *j, int64_t number, worker *w)
{
    const iso_layout *rows = &j->plan->rows;
    const iso_row_steps *steps = j->op->steps;
    const int64_t first = number % j->per_line * j->group_rows;
    group g;
    g.job = j;
    g.at = iso_layout_offsets(rows, ISO_MAX_OPERANDS,
                              number / j->per_line * rows->dims[0].size + first);
    g.rows = min_i64(j->group_rows, rows->dims[0].size - first);
    g.width = ceil_div(g.rows, j->lanes);
    memset(g.stats, 0, (size_t)g.width * sizeof *g.stats);
    move_extras(&g, ROW_INPUT);
    for (g.pass = 0; g.pass < steps->passes + steps->maps; g.pass++) {
        vf32 totals[ROW_TOTALS][ROW_MOST_WIDTH];
        (w ? run_alone : run_shared)(&g, w, totals);
        for (int64_t i = 0; g.pass < steps->passes && i < g.width; i++)
            j->op->finish(g.pass, &g.stats[i],
                          (vf32[]){totals[0][i], totals[total_count(&g) - 1][i]},
                          &j->plan->parameters);
    }
    move_extras(&g, ROW_OUTPUT);
    for (int i = 0; steps->extras[1] == ROW_RECORD_OUTPUT && i < ROW_RECORD; i++)
        move_stat(&g, i, ROW_FIRST_EXTRA + 1, i, true);
    if (!steps->maps)
        move_stat(&g, 0, 0, 0, true);
}

static void run_groups(void *context, int64_t task)
{
    const job *j = context;
    worker w;
    w.y = writer_open(NULL, false);
    for (int64_t i = task * j->per_task; i < min_i64((task + 1) * j->per_task, j->groups); i++)
        run_group(j, i, &w);
    writer_close(&w.y);
}

/* One task, for the sake of the floating-point mode. */
static void run_shared_groups(void *context, int64_t task)
{
    (void)task;
    const job *j = context;
    for (int64_t i = 0; i < j->groups; i++)
        run_group(j, i, NULL);
}

/* A row that is no longer than a vector is quickest with a lane to itself. */
static job plan_job(const iso_rows *plan)
{
    job j = {.plan = plan, .size = dtype_bytes(plan->as[1])};
    j.lanes = (int64_t)sizeof(vf32) / j.size;
    const int64_t length = max_i64(plan->row.count, 1);
    const int64_t line = plan->rows.dims[0].size;
    j.along = !(iso_rows_are_columns(plan) || length <= j.lanes) || 2 * line < j.lanes;
    j.group_rows = min_i64(line, j.along ? min_i64(j.lanes, ceil_div(GROUP_BYTES, length * j.size))
                                         : ROW_MOST_WIDTH * j.lanes);
    j.per_line = ceil_div(line, j.group_rows);
    j.groups = j.per_line * (plan->rows.count / line);
    j.per_task = ceil_div(TASK_VALUES, length * j.group_rows);
    if (length * j.group_rows * j.size >= SHARED_BYTES)
        for (j.chunk = 8;
             j.chunk * j.group_rows < TASK_VALUES / 2 || j.chunk * MOST_CHUNKS < length;)
            j.chunk *= 2;
    return j;
}

static size_t workspace(const iso_rows *plan)
{
    const job j = plan_job(plan);
    return j.chunk
               ? (size_t)ceil_div(plan->row.count, j.chunk) * sizeof *j.chunk_totals + sizeof(vf32)
               : 0;
}

static void run(const iso_rows *plan, const cpu_row_operator *op, void *scratch)
{
    job j = plan_job(plan);
    j.op = op;
    const int64_t y_size = dtype_bytes(plan->dtypes[0]);
    const bool follows = plan->rows.dims[0].y == plan->row.count &&
                         plan->row.count * y_size % (int64_t)sizeof(vf32) == 0;
    j.streaming = j.along && should_stream(&plan->rows, plan->rows.count * plan->row.count * y_size,
                                           plan->row.dims[0].size * y_size *
                                               (follows ? plan->rows.dims[0].size : 1));
    const int64_t threads = iso_get_num_threads();
    if (!j.chunk || threads == 1 || j.groups >= 4 * threads) {
        iso_parallel(ceil_div(j.groups, j.per_task), run_groups, &j);
        return;
    }
    j.chunk_totals = (void *)((char *)scratch + -(uintptr_t)scratch % sizeof(vf32));
    iso_parallel(1, run_shared_groups, &j);
}

const iso_cpu_rows_engine PER_ISA(iso_cpu_rows_engine) = {workspace, run};
