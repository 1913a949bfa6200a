#include "ops/matmul/cpu/work.h"

#include "ops/matmul/backend.h"
#include "runtime/sizes.h"

enum { KEPT_ROWS = 20 * MATMUL_TILE_ROWS, LEAST_ROWS = 4 * MATMUL_TILE_ROWS };

/* The multiply-adds that are worth waking a thread for. */
#define LEAST_WORK 0x1p20

static void plan_work(iso_cpu_matmul_work *w, const iso_matmul_plan *plan)
{
    const int64_t size = plan->dtype == ISO_F64 ? 8 : 4;
    const int64_t m = plan->a.size;
    w->plan = plan;
    w->columns = min_i64(MATMUL_BLOCK_BYTES, round_up(plan->b.size * size, 128)) / size;
    w->across = ceil_div(plan->b.size, w->columns);
    const int64_t panels = ceil_div(plan->k, (int64_t)MATMUL_RUN * MATMUL_PANEL_RUNS);
    w->levels = panels > 1 || plan->b.c_stride != 1 || iso_dtype_size(plan->c_dtype) == 2;
    while (panels > 1 && INT64_C(1) << (w->levels - 1) < panels)
        w->levels++;
    const int64_t most_rows = round_up(w->levels ? min_i64(m, KEPT_ROWS) : m, MATMUL_TILE_ROWS);
    w->worker_bytes =
        (size_t)((min_i64(plan->k, MATMUL_RUN) + w->levels * most_rows) * w->columns * size + 64);

    /* Each task packs b anew, so they are as tall as an even share among the workers allows. */
    const int64_t strips = w->across * plan->batch.count;
    const double work =
        (double)(m + MATMUL_TILE_ROWS) * (double)(strips * w->columns) * (double)(plan->k + 16);
    const int64_t threads = iso_get_num_threads();
    w->workers = work < LEAST_WORK * (double)threads ? (int64_t)(work / LEAST_WORK) + 1 : threads;
    w->down = ceil_div(m, most_rows);
    while (m / w->down >= LEAST_ROWS &&
           strips * w->down * 10 < round_up(strips * w->down, w->workers) * 9)
        w->down++;
    w->rows = round_up(ceil_div(m, w->down), MATMUL_TILE_ROWS);
    w->down = ceil_div(m, w->rows);
}

static iso_status workspace(const iso_stream *stream, const iso_matmul_plan *plan, size_t *bytes)
{
    (void)stream;
    iso_cpu_matmul_work w = {0};
    plan_work(&w, plan);
    *bytes = (size_t)w.workers * w.worker_bytes;
    return ISO_OK;
}

static iso_status run(iso_stream *stream, const iso_matmul_plan *plan)
{
    iso_cpu_matmul_work w = {0};
    plan_work(&w, plan);
    iso_hold hold;
    ISO_TRY(iso_hold_begin(&hold, stream, (size_t)w.workers * w.worker_bytes));
    w.scratch = hold.scratch;
    iso_parallel(w.workers,
                 plan->dtype == ISO_F64 ? PER_ISA(iso_cpu_matmul_f64) : PER_ISA(iso_cpu_matmul_f32),
                 &w);
    return iso_hold_end(&hold, ISO_OK);
}

const iso_matmul_backend PER_ISA(iso_matmul_backend) = {workspace, run};
