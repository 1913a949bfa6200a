#include "ops/matmul/cpu/work.h"

#include "cpu/kernels/tensor_core.h"
#include "ops/matmul/backend.h"
#include "ops/matmul/product.h"
#include "runtime/sizes.h"

#include <stdlib.h>

enum {
    KEPT_ROWS = 20 * MATMUL_TILE_ROWS, /* of a block whose sums do not lie in c */
    MOST_SHARED = 16 << 20,            /* bytes */
    FEW_ROWS_BYTES = 16 << 10,         /* of a block of few rows, for the first-level cache */
    SMALL_SUMS = 1024                  /* of a block of small matrices */
};

/* Work is counted in multiply-adds. So much is worth claiming at once, and so much is worth waking
 * a thread for. With tasks of the last size, a worker gets several, so that none waits long for a
 * core that is shared or slow. */
#define CLAIMED_WORK 0x1p17
#define LEAST_WORK 0x1p19
#define LEAST_SPARE_WORK 0x1p23

/* Where matrices of few rows share the other factor, a longer axis of the batch takes the rows'
 * place. Then that factor is read fewer times. */
static void lengthen(iso_matmul_plan *plan, iso_matmul_side *side, int own, int other)
{
    iso_layout *batch = &plan->batch;
    for (iso_dim *dim = batch->dims; dim < batch->dims + batch->ndim; dim++) {
        if (dim->strides[other] || side->size > MATMUL_TILE_ROWS / 2 || dim->size < 4 * side->size)
            continue;
        const iso_dim axis = *dim;
        dim->size = side->size;
        dim->strides[own] = side->stride;
        dim->strides[BATCH_C] = side->c_stride;
        dim->strides[BATCH_BIAS] = side->bias_stride;
        batch->count = batch->count / axis.size * side->size;
        side->size = axis.size;
        side->stride = axis.strides[own];
        side->c_stride = axis.strides[BATCH_C];
        side->bias_stride = axis.strides[BATCH_BIAS];
    }
}

/* b's columns fill the lanes. They follow c's memory, unless too few lanes would be in use. */
static void arrange_sides(iso_matmul_plan *plan)
{
    const iso_matmul_side *a = &plan->a;
    const iso_matmul_side *b = &plan->b;
    if (plan->groups.cut == MATMUL_CUTS_ROWS)
        return;
    if (!plan->groups.cut && plan->k >= 64 && b->size >= 64)
        lengthen(plan, &plan->a, BATCH_A, BATCH_B);
    const int64_t least = min_i64(a->size, b->size);
    const int64_t most = max_i64(a->size, b->size);
    const bool thin =
        plan->order == ISO_ORDER_TENSOR_CORE
            ? least <= MATMUL_THIN
            : least <= MATMUL_TILE_ROWS && most > 3 * least && plan->k > 4 * (least - 1);
    if (thin ? b->size < a->size : llabs(a->c_stride) < llabs(b->c_stride))
        iso_matmul_transpose(plan);
}

/* The columns of the blocks are b's, or else small matrices along the batch's longest axis. */
static void choose_axis(iso_cpu_matmul_work *w)
{
    iso_matmul_plan *plan = &w->plan;
    const int64_t m = plan->a.size;
    const int64_t n = plan->b.size;
    iso_dim *longest = plan->batch.dims;
    for (int d = 1; d < plan->batch.ndim; d++)
        if (plan->batch.dims[d].size > longest->size)
            longest = &plan->batch.dims[d];
    w->small = plan->order == ISO_ORDER_FMA && !plan->groups.cut && longest->size >= LANES / 2 &&
               m * n <= MATMUL_SMALL_ELEMENTS &&
               (m + n) * min_i64(plan->k, MATMUL_SMALL_DEPTH) <= MATMUL_SMALL_VECTORS &&
               plan->k < (m + n <= LANES / 2 ? LANES * MATMUL_RUN : MATMUL_SMALL_DEPTH);
    if (w->small) {
        w->axis = *longest;
        plan->batch.count /= longest->size;
        longest->size = 1;
    } else {
        w->axis = (iso_dim){n, .strides = {[BATCH_C] = plan->b.c_stride,
                                           [BATCH_B] = plan->b.stride,
                                           [BATCH_BIAS] = plan->b.bias_stride}};
    }
}

/* Reading an element of b takes about as long as a tile's multiply-adds with it. */
static double estimate_work(const iso_cpu_matmul_work *w)
{
    const iso_matmul_plan *plan = &w->plan;
    const double m = (double)plan->a.size;
    const double n = (double)plan->b.size;
    const double depth = (double)(plan->k + 16) * (plan->order == ISO_ORDER_FMA ? 1 : 4);
    const double count = (double)plan->batch.count;
    if (w->small)
        return (m + n) * MATMUL_TILE_ROWS * depth * (double)w->axis.size * count;
    const double columns = (double)round_up(plan->b.size, LANES);
    const double rows =
        plan->groups.cut == MATMUL_CUTS_ROWS
            ? m + MATMUL_TILE_ROWS * (double)min_i64(plan->a.size, plan->batch.count)
            : (m + MATMUL_TILE_ROWS) * (plan->groups.cut ? 1 : count);
    return rows * columns * depth + (plan->groups.cut == MATMUL_CUTS_K ? m * n * count : 0);
}

/* The blocks are as large as the caches allow. */
static void choose_largest_blocks(iso_cpu_matmul_work *w, int64_t size)
{
    const iso_matmul_plan *plan = &w->plan;
    const int64_t m = plan->a.size;
    const bool steps = plan->order == ISO_ORDER_TENSOR_CORE;
    const int64_t pieces = w->panels * plan->parts;
    w->levels = pieces > 1 || w->axis.strides[BATCH_C] != 1 || iso_is_half(plan->c_dtype) ||
                plan->bias || steps || w->small;
    while (pieces > 1 && INT64_C(1) << (w->levels - 1) < pieces)
        w->levels++;
    w->rows = w->small                        ? m * plan->b.size
              : w->levels || plan->groups.cut ? min_i64(m, KEPT_ROWS)
                                              : m;
    w->columns = MATMUL_BLOCK_BYTES / size;
    if (steps)
        w->columns = MATMUL_STEP_COLUMNS;
    else if (w->small)
        w->columns = SMALL_SUMS / w->rows;
    else if (iso_matmul_has_few_rows(plan, m) && plan->b.stride == 1)
        w->columns = max_i64(w->columns, FEW_ROWS_BYTES / size / m);
}

/* Each block packs its rows and its columns anew. So the longer side is cut, until there are
 * `least` tasks, which fall evenly to the workers. There are `copies` tasks for each block. */
static void cut_blocks(iso_cpu_matmul_work *w, int64_t size, int64_t copies, int64_t least)
{
    const int64_t m = w->small ? w->rows : w->plan.a.size;
    const int64_t n = w->axis.size;
    const int64_t unit = (w->small || n <= LANES ? 1 : 2) * (int64_t)sizeof(vf32) / size;
    int64_t down = ceil_div(m, w->rows);
    int64_t across = ceil_div(n, max_i64(unit, w->columns / unit * unit));
    for (;;) {
        w->rows = min_i64(m, round_up(ceil_div(m, down), MATMUL_TILE_ROWS));
        w->columns = round_up(ceil_div(n, across), unit);
        w->down = ceil_div(m, w->rows);
        w->across = ceil_div(n, w->columns);
        const int64_t tasks = w->down * w->across * copies;
        const bool lower = !w->small && w->rows > MATMUL_TILE_ROWS;
        if (tasks >= 10 * w->workers ||
            (tasks >= least && tasks * 10 >= round_up(tasks, w->workers) * 9))
            return;
        if (lower && (w->rows > w->columns || w->columns == unit))
            down++;
        else if (w->columns > unit)
            across++;
        else
            return;
    }
}

static size_t room_for_packing(const iso_cpu_matmul_work *w, int64_t size)
{
    const iso_matmul_plan *plan = &w->plan;
    const int64_t steps = ceil_div(min_i64(plan->k, MATMUL_PANEL), TENSOR_CORE_STEP);
    if (plan->order == ISO_ORDER_TENSOR_CORE)
        return (size_t)(w->columns / LANES * MATMUL_B_STEPS) * sizeof(tensor_core_columns) +
               (size_t)min_i64(w->rows * steps, MATMUL_A_STEPS) * sizeof(tensor_core_row);
    const int64_t lines = w->small ? plan->a.size + plan->b.size : LANES;
    const int64_t small = lines * min_i64(plan->k, MATMUL_SMALL_DEPTH) * (int64_t)sizeof(vf32);
    const int64_t tiles =
        (min_i64(plan->k, MATMUL_RUN) + 1) * min_i64(w->columns * size, MATMUL_BLOCK_BYTES);
    const int64_t few_rows =
        min_i64(w->rows, MATMUL_FEW_ROWS) * size *
        (w->columns + min_i64(plan->k, MATMUL_FEW_ROWS_DEPTH) + (int64_t)3 * LANES);
    return (size_t)max_i64(small, max_i64(tiles, few_rows));
}

/* Gives the scratch that the work takes. */
static size_t plan_work(iso_cpu_matmul_work *w)
{
    const iso_matmul_plan *plan = &w->plan;
    const int64_t size = plan->dtype == ISO_F64 ? 8 : 4;
    arrange_sides(&w->plan);
    choose_axis(w);
    w->panels = max_i64(1, ceil_div(plan->k / plan->parts, MATMUL_PANEL));
    choose_largest_blocks(w, size);

    const double work = estimate_work(w);
    const int64_t threads = iso_get_num_threads();
    w->workers = work < LEAST_WORK * (double)threads ? (int64_t)(work / LEAST_WORK) + 1 : threads;

    /* All rows may lie in one group. */
    const int64_t matrices = plan->groups.cut == MATMUL_CUTS_ROWS ? 1 : plan->batch.count;
    const int64_t pieces = w->panels * plan->parts;
    const int64_t m = w->small ? w->rows : plan->a.size;
    const bool shares =
        pieces > 1 && !plan->groups.cut && plan->k / plan->parts >= MATMUL_RUN &&
        ceil_div(m, w->rows) * ceil_div(w->axis.size, w->columns) * matrices < 2 * w->workers - 1 &&
        m * round_up(w->axis.size, LANES) * size * matrices <= MOST_SHARED / pieces;
    const int64_t copies = matrices * (shares ? pieces : 1);
    const double each = work / LEAST_SPARE_WORK / (double)w->workers;
    cut_blocks(w, size, copies,
               w->workers == 1 ? 1 : (int64_t)((each < 3.5 ? each : 3.5) * (double)w->workers));
    w->tasks = w->down * w->across * copies;
    if (!plan->groups.cut)
        w->workers = min_i64(w->workers, w->tasks);
    const double grain = CLAIMED_WORK * (double)w->tasks / work;
    w->grain = grain > 1 && !plan->groups.cut ? (int64_t)grain : 1;

    const int64_t block_bytes = w->levels ? w->rows * w->columns * size : 0;
    w->shared_bytes = shares ? (size_t)(w->tasks * block_bytes) : 0;
    w->room_bytes = (size_t)round_up((int64_t)room_for_packing(w, size), 64);
    /* The sums are narrowed two vectors at a time. */
    w->worker_bytes = w->room_bytes + (size_t)round_up(w->levels * block_bytes, 64) + 64;
    return (size_t)w->workers * w->worker_bytes + w->shared_bytes + 64;
}

static iso_status workspace(const iso_stream *stream, const iso_matmul_plan *plan, size_t *bytes)
{
    (void)stream;
    iso_cpu_matmul_work w = {.plan = *plan};
    *bytes = plan_work(&w);
    return ISO_OK;
}

static iso_status run(iso_stream *stream, const iso_matmul_plan *plan)
{
    iso_cpu_matmul_work w = {.plan = *plan};
    iso_hold hold;
    ISO_TRY(iso_hold_begin(&hold, stream, plan_work(&w)));
    w.scratch = (char *)hold.scratch + -(uintptr_t)hold.scratch % 64;
    w.shared = w.scratch + (size_t)w.workers * w.worker_bytes;
    iso_task *worker =
        plan->dtype == ISO_F64 ? PER_ISA(iso_cpu_matmul_f64) : PER_ISA(iso_cpu_matmul_f32);
    if (w.shared_bytes) {
        w.first_round = true;
        iso_parallel(w.workers, worker, &w);
        w.first_round = false;
        w.claimed = 0;
        w.grain = 1;
        w.started = 0;
        w.tasks = w.down * w.across * w.plan.batch.count;
        w.workers = min_i64(w.workers, w.tasks);
    }
    iso_parallel(w.workers, worker, &w);
    return iso_hold_end(&hold, ISO_OK);
}

const iso_matmul_backend PER_ISA(iso_matmul_backend) = {workspace, run};
