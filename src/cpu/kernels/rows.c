/* Cuts the Rows engine's work into groups, tiles and tasks. */
#include "cpu/kernels/rows_group.h"
#include "cpu/kernels/rows_totals.h"
#include "cpu/kernels/writer.h"
#include "runtime/sizes.h"

/* Threads share a group of at least this many bytes, in up to so many chunks. A smaller group fits
 * the second-level cache, together with the next. */
enum { SHARED_BYTES = 1 << 19, MOST_CHUNKS = 64 };

/* Tiles lie along rows that are longer than this. */
enum { SHORT_ROW = 16 };

/* Part of a vector of halves is slow to read, so only a row this long may end in one. */
enum { LONG_ROW = 256 };

static int bit_length(int64_t count) { return 64 - __builtin_clzll((uint64_t)count); }

/* A short row is quickest with a lane to itself. So are a few columns, if they are dense. */
static bool lies_along(const iso_rows *plan, int64_t lanes)
{
    const iso_dim *line = plan->rows.dims;
    if (2 * line->size < lanes)
        return !iso_rows_are_columns(plan) || line->x != 1 || plan->row.dims[0].x != line->size;
    return !iso_rows_are_columns(plan) && plan->row.count > SHORT_ROW;
}

static bool has_large_tiles(const row_job *j, const iso_row_steps *steps)
{
    const iso_rows *plan = j->plan;
    return row_reads_once(steps) && (plan->dtypes[1] == plan->as[1] || j->halves) &&
           plan->row.ndim == 1 && plan->row.dims[0].x == 1;
}

/* A tile reads all of its inputs where they lie, or none. So they must lie alike. */
static bool has_halves(const iso_rows *plan, int last)
{
    return plan->as[1] == ISO_F32 && plan->dtypes[1] == ISO_BF16 &&
           plan->dtypes[last] == ISO_BF16 &&
           plan->row.dims[0].strides[last] == plan->row.dims[0].x &&
           plan->rows.dims[0].strides[last] == plan->rows.dims[0].x;
}

static row_job plan_job(const iso_rows *plan, const iso_row_steps *steps)
{
    row_job j = {.plan = plan, .size = dtype_bytes(plan->as[1])};
    j.lanes = (int64_t)sizeof(vf32) / j.size;
    j.along = lies_along(plan, j.lanes);
    const int64_t length = max_i64(plan->row.count, 1);
    const int64_t line = plan->rows.dims[0].size;
    j.halves = row_takes_halves(steps) && has_halves(plan, steps->inputs) &&
               (!j.along || length % LANES == 0 || length > LONG_ROW);
    if (j.along) {
        const int64_t scale = has_large_tiles(&j, steps) ? ROW_LARGE_TILE : 1;
        j.tile_places = scale * ROW_TILE_BYTES / j.size;
        j.group_rows =
            min_i64(min_i64(line, scale * ROW_MOST_LINES), max_i64(1, j.tile_places / length));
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
    const row_job j = plan_job(plan, steps);
    if (!j.chunk)
        return 0;
    const int64_t vectors =
        ceil_div(plan->row.count, j.chunk) * ROW_TOTALS * ceil_div(j.group_rows, j.lanes);
    return (size_t)(vectors + 1) * sizeof(vf32);
}

/* Stores that pass the caches by must be aligned, so every row of y has to be. */
static bool streams(const row_job *j)
{
    const iso_rows *plan = j->plan;
    uint64_t offsets = (uintptr_t)plan->rows.y;
    for (int d = 0; plan->rows.count > 1 && d < plan->rows.ndim; d++)
        offsets |= (uint64_t)(plan->rows.dims[d].y * j->size);
    return j->along && plan->dtypes[0] == plan->as[0] && plan->row.ndim == 1 &&
           offsets % sizeof(vf32) == 0 &&
           should_stream(&plan->rows, plan->rows.count * plan->row.count * j->size, ROW_TILE_BYTES);
}

static vf32 *aligned(void *scratch)
{
    return (void *)((char *)scratch + -(uintptr_t)scratch % sizeof(vf32));
}

static void run(const iso_rows *plan, const cpu_row_operator *op, void *scratch)
{
    row_job j = plan_job(plan, op->steps);
    j.op = op;
    j.streams = streams(&j);
    const int64_t threads = iso_get_num_threads();
    if (!j.chunk || threads == 1 || j.groups >= 4 * threads) {
        iso_parallel(ceil_div(j.groups, j.per_task), PER_ISA(iso_cpu_run_groups), &j);
        return;
    }
    j.chunk_totals = aligned(scratch);
    iso_parallel(1, PER_ISA(iso_cpu_run_shared_groups), &j);
}

/* ---- A walk along the rows and one down the columns, a band of rows at a time ---- */

/* A band stays in the second-level cache between the walks. Its totals take 2 / height of its room.
 */
enum { LEAST_BAND_ROWS = 32, MOST_BAND_BYTES = 1 << 19 };

typedef struct bands {
    row_job rows, columns; /* a band is a chunk of the columns */
    int64_t count;         /* 0 if the walks do not suit */
} bands;

static bands plan_bands(const iso_cpu_row_walk *walks)
{
    const iso_rows *rows = walks[0].plan;
    bands b = {plan_job(rows, walks[0].op->steps), plan_job(walks[1].plan, walks[1].op->steps), 0};
    const int64_t height =
        max_i64(LEAST_BAND_ROWS, INT64_C(1) << (bit_length(TASK_VALUES / rows->row.count | 1) - 1));
    const bool is_in_order =
        rows->rows.ndim == 1 && rows->rows.dims[0].strides[ROW_FIRST_EXTRA + 1] > 0;
    if (!is_in_order || !b.rows.along || b.columns.along || rows->rows.count < 2 * height ||
        height * rows->row.count * b.rows.size > MOST_BAND_BYTES)
        return b;
    b.count = ceil_div(rows->rows.count, height);
    b.columns.chunk = height;
    b.columns.totals_pitch = b.count * ROW_TOTALS * ceil_div(b.columns.group_rows, b.columns.lanes);
    b.rows.group_rows = min_i64(height, INT64_C(1) << (bit_length(b.rows.group_rows) - 1));
    b.rows.groups = b.rows.per_line = ceil_div(rows->rows.count, b.rows.group_rows);
    b.rows.per_task = height / b.rows.group_rows;
    b.rows.chunk = 0;
    b.rows.op = walks[0].op;
    b.columns.op = walks[1].op;
    return b;
}

static void run_band(void *context, int64_t band)
{
    bands *b = context;
    PER_ISA(iso_cpu_run_groups)(&b->rows, band);
    PER_ISA(iso_cpu_run_chunk)(&b->columns, band);
}

static size_t band_workspace(const iso_cpu_row_walk *walks)
{
    const bands b = plan_bands(walks);
    return b.count ? (size_t)(b.columns.groups * b.columns.totals_pitch + 1) * sizeof(vf32) : 0;
}

static bool run_bands(const iso_cpu_row_walk *walks, void *scratch)
{
    bands b = plan_bands(walks);
    if (b.count < 2 * (int64_t)iso_get_num_threads())
        return false;
    b.rows.streams = streams(&b.rows);
    b.columns.chunk_totals = aligned(scratch);
    iso_parallel(b.count, run_band, &b);
    iso_parallel(b.columns.groups, PER_ISA(iso_cpu_finish_group), &b.columns);
    return true;
}

const iso_cpu_rows_engine PER_ISA(iso_cpu_rows_engine) = {workspace, run, band_workspace,
                                                          run_bands};
