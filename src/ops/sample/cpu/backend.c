#include "ops/sample/backend.h"

#include "ops/sample/cpu/work.h"

typedef struct work {
    const void *plan;
    const sample_kernels *kernels;
    int64_t rows, tasks;
    size_t task_bytes;
    char *scratch;
} work;

static const sample_kernels *kernels_for(const iso_row_form *form)
{
    return dtype_bytes(form->dtype) == 8 ? &PER_ISA(iso_cpu_sample_wide)
                                         : &PER_ISA(iso_cpu_sample_narrow);
}

static work share(const void *plan, const iso_row_form *form, int64_t rows, size_t task_bytes)
{
    enum { ROW_COST = 64, CACHE_LINE = 64 };
    const int64_t least_rows = ceil_div(TASK_VALUES / 4, form->length + ROW_COST);
    return (work){.plan = plan,
                  .kernels = kernels_for(form),
                  .rows = rows,
                  .tasks = min_i64(max_i64(rows / least_rows, 1), iso_get_num_threads()),
                  .task_bytes = (size_t)round_up((int64_t)task_bytes, CACHE_LINE)};
}

static size_t scratch_bytes(work w) { return (size_t)w.tasks * w.task_bytes; }

static int64_t first_row(const work *w, int64_t task)
{
    return w->rows / w->tasks * task + min_i64(task, w->rows % w->tasks);
}

static iso_status run(iso_stream *stream, work w, iso_task *task)
{
    iso_hold hold;
    ISO_TRY(iso_hold_begin(&hold, stream, scratch_bytes(w)));
    w.scratch = hold.scratch;
    iso_parallel(w.tasks, task, &w);
    return iso_hold_end(&hold, ISO_OK);
}

static work sample_work(const iso_sample_plan *plan)
{
    return share(plan, &plan->form, plan->rows.layout.count,
                 kernels_for(&plan->form)->sample_bytes(plan));
}

static void sample_task(void *context, int64_t task)
{
    const work *w = context;
    w->kernels->sample(w->plan, first_row(w, task), first_row(w, task + 1),
                       w->scratch + (size_t)task * w->task_bytes);
}

static size_t sample_workspace(const iso_sample_plan *plan)
{
    return scratch_bytes(sample_work(plan));
}

static iso_status sample(iso_stream *stream, const iso_sample_plan *plan)
{
    return run(stream, sample_work(plan), sample_task);
}

static work topk_work(const iso_topk_plan *plan)
{
    return share(plan, &plan->form, plan->rows.count, kernels_for(&plan->form)->topk_bytes(plan));
}

static void topk_task(void *context, int64_t task)
{
    const work *w = context;
    w->kernels->topk(w->plan, first_row(w, task), first_row(w, task + 1),
                     w->scratch + (size_t)task * w->task_bytes);
}

static size_t topk_workspace(const iso_topk_plan *plan) { return scratch_bytes(topk_work(plan)); }

static iso_status topk(iso_stream *stream, const iso_topk_plan *plan)
{
    return run(stream, topk_work(plan), topk_task);
}

const iso_sample_backend PER_ISA(iso_sample_backend) = {sample_workspace, sample, topk_workspace,
                                                        topk};
