#include "ops/index/backend.h"

#include "ops/index/cpu/work.h"
#include "ops/index/sort.h"
#include "runtime/fpmode.h"

enum { MOST_UNSORTED = 4, LEAST_ROW = 8, TASK_COLUMNS = 1024, LEAST_TASK_COLUMNS = 64 };

static const index_kernels *kernels_for(const iso_index_plan *plan)
{
    static const index_kernels *const by_sum[] = {[ISO_F32] = &PER_ISA(iso_cpu_index_F32),
                                                  [ISO_F64] = &PER_ISA(iso_cpu_index_F64),
                                                  [ISO_U32] = &PER_ISA(iso_cpu_index_U32),
                                                  [ISO_U64] = &PER_ISA(iso_cpu_index_U64)};
    return by_sum[index_sum_dtype(plan->dtype)];
}

typedef struct work {
    const iso_index_plan *plan;
    const uint64_t *keys;
    int64_t task_keys, task_columns, ranges;
    bool by_rows;
} work;

/* The first place from `at` on where a segment starts, or the end of the keys. */
static int64_t next_segment(const work *w, int64_t at)
{
    int64_t end = w->plan->count;
    if (!at || at >= end)
        return min_i64(at, end);
    const int64_t slot = key_slot(w->plan, w->keys[at - 1]);
    while (at < end) {
        const int64_t middle = (at + end) / 2;
        if (key_slot(w->plan, w->keys[middle]) == slot)
            at = middle + 1;
        else
            end = middle;
    }
    return at;
}

static void add_share(void *context, int64_t task)
{
    const work *w = context;
    const int64_t at = task % w->ranges * w->task_keys;
    const int64_t column = task / w->ranges * w->task_columns;
    const index_share share = {w->keys,
                               next_segment(w, at),
                               next_segment(w, at + w->task_keys),
                               column,
                               min_i64(w->task_columns, w->plan->columns.count - column),
                               w->by_rows};
    if (share.begin < share.end)
        kernels_for(w->plan)->add_sorted(w->plan, &share);
}

/* One task sums all of a segment. So if one is long, the threads share its columns more finely. */
static bool has_long_segment(const work *w)
{
    const int64_t step = max_i64(w->plan->count / (2 * (int64_t)iso_get_num_threads()), 256);
    for (int64_t at = step; at < w->plan->count; at += step)
        if (key_slot(w->plan, w->keys[at - step]) == key_slot(w->plan, w->keys[at]))
            return true;
    return false;
}

static void add_sorted(const iso_index_plan *plan, const uint64_t *keys)
{
    const int64_t columns = plan->columns.count;
    work w = {.plan = plan, .keys = keys, .task_columns = TASK_COLUMNS};
    w.by_rows = columns >= LEAST_ROW && !index_axis_is_inner(plan);
    if (!w.by_rows)
        w.task_columns = index_axis_is_inner(plan) ? ceil_div(TASK_VALUES, plan->count) : columns;
    else if (has_long_segment(&w))
        w.task_columns = min_i64(
            round_up(ceil_div(columns, iso_get_num_threads()), LEAST_TASK_COLUMNS), TASK_COLUMNS);
    w.task_keys = ceil_div(TASK_VALUES, min_i64(w.task_columns, columns));
    w.ranges = ceil_div(plan->count, w.task_keys);
    iso_parallel(w.ranges * ceil_div(columns, w.task_columns), add_share, &w);
}

static size_t slot_bytes(const iso_index_plan *plan)
{
    const int64_t sums = INDEX_BLOCK + index_pending_levels(plan);
    return (size_t)(sums * dtype_bytes(index_sum_dtype(plan->dtype))) + sizeof(uint32_t);
}

/* A few columns are quicker without a sort, if that takes no more scratch. */
static bool sorts(const iso_index_plan *plan)
{
    if (!plan->columns.count || plan->columns.count > MOST_UNSORTED)
        return plan->columns.count > 0;
    return iso_is_float(plan->dtype) &&
           (size_t)plan->slots > iso_index_sort_bytes(plan) / slot_bytes(plan);
}

static size_t workspace(const iso_index_plan *plan)
{
    if (sorts(plan))
        return iso_index_sort_bytes(plan);
    return plan->columns.count && iso_is_float(plan->dtype) ? (size_t)plan->slots * slot_bytes(plan)
                                                            : 0;
}

/* Gives the status. */
static int64_t add(const iso_index_plan *plan, void *scratch)
{
    const bool checks_itself = !sorts(plan) && plan->columns.count && iso_is_float(plan->dtype);
    const int64_t status = checks_itself ? 0 : iso_index_check(plan);
    if (status)
        return status;
    if (!sorts(plan))
        return kernels_for(plan)->add_unsorted(plan, scratch);
    add_sorted(plan, iso_index_sort(plan, scratch));
    return 0;
}

static iso_status run(iso_stream *stream, const iso_index_plan *plan, iso_index_fault *fault)
{
    iso_hold hold;
    ISO_TRY(iso_hold_begin(&hold, stream, workspace(plan)));
    const iso_fpmode saved = iso_fpmode_standard();
    const int64_t status = add(plan, hold.scratch);
    iso_fpmode_set(saved);
    if (plan->status)
        *plan->status = status;
    else if (status)
        *fault = (iso_index_fault){status, index_at(plan, status - 1)};
    return iso_hold_end(&hold, ISO_OK);
}

const iso_index_backend PER_ISA(iso_index_backend) = {workspace, run};
