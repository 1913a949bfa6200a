/* Cumsum with vectors across neighbouring lines, when the axis is an outer one.
 *
 * A panel of columns is walked down, ROWS rows at a time. Each column keeps a
 * stack of block totals, one for each set bit of its row number. */
#include "cpu/cursor.h"
#include "cpu/kernels/entry.h"
#include "cpu/kernels/prefetch.h"
#include "cpu/pool.h"
#include "math/f32.h"
#include "math/scan.h"

enum { ROWS = 8, STACK_VECTORS = 8192 / LANES };

typedef struct job {
    const iso_scan_plan *plan;
    int64_t width;  /* columns in a panel */
    int64_t across; /* panels side by side */
    int64_t count;  /* panels in all */
    int64_t per_task;
    int levels;
} job;

/* One vector of columns, from `row` on. `rows` and `lanes` say how much of it exists. */
ISO_MATH void scan_patch(const iso_scan_plan *plan, float *y, const float *x, vf32 *stack,
                         int64_t row, int rows, int lanes)
{
    vf32 v[ROWS];
    UNROLL
    for (int i = 0; i < ROWS; i++)
        v[i] = i < rows ? v_load_part(x + (row + i) * plan->axis.x, lanes) : v_splat(-0.0F);
    UNROLL
    for (int level = 0; level < 3; level++)
        scan_level(v, ROWS, level);
    vf32 total = v[ROWS - 1];
    if (plan->exclusive) {
        UNROLL
        for (int i = ROWS - 1; i > 0; i--)
            v[i] = v[i - 1];
        v[0] = v_splat(row ? -0.0F : 0.0F);
    }
    int depth = __builtin_popcountll((uint64_t)row);
    for (int d = depth - 1; d >= 0; d--)
        add_to_all(v, ROWS, stack[d]);
    for (int64_t bit = ROWS; row & bit; bit *= 2)
        total += stack[--depth];
    stack[depth] = total;
    UNROLL
    for (int i = 0; i < ROWS; i++)
        if (i < rows)
            v_store_part(y + (row + i) * plan->axis.y, f32_canonical(v[i]), lanes);
}

static void scan_panel(const job *j, int64_t panel)
{
    const iso_scan_plan *plan = j->plan;
    const int64_t columns = plan->lines.dims[0].size;
    const int64_t first = panel % j->across * j->width;
    const int64_t width = min_i64(j->width, columns - first);
    const cursor corner = cursor_at(&plan->lines, panel / j->across * columns + first);
    float *y = (float *)plan->lines.y + corner.y;
    const float *x = (const float *)plan->lines.x + corner.x;
    vf32 stacks[STACK_VECTORS];
    for (int64_t row = 0; row < plan->axis.size; row += ROWS) {
        const int rows = (int)min_i64(ROWS, plan->axis.size - row);
        vf32 *stack = stacks;
        for (int64_t at = 0; at < width; at += LANES, stack += j->levels) {
            if (rows == ROWS && at + LANES <= width)
                scan_patch(plan, y + at, x + at, stack, row, ROWS, LANES);
            else
                scan_patch(plan, y + at, x + at, stack, row, rows, (int)min_i64(LANES, width - at));
        }
    }
}

static void run_task(void *context, int64_t task)
{
    const job *j = context;
    const int64_t end = min_i64((task + 1) * j->per_task, j->count);
    for (int64_t panel = task * j->per_task; panel < end; panel++)
        scan_panel(j, panel);
}

/* Panels are whole cache lines wide, so that two threads seldom share one. */
void PER_ISA(iso_cpu_scan_columns)(const iso_scan_plan *plan)
{
    const int64_t columns = plan->lines.dims[0].size;
    const int64_t slabs = plan->lines.count / columns;
    job j = {.plan = plan,
             .levels = 64 - __builtin_clzll((uint64_t)ceil_div(plan->axis.size, ROWS))};
    const int64_t widest = (int64_t)STACK_VECTORS / j.levels * LANES / LINE_VALUES * LINE_VALUES;
    const int64_t parts =
        max_i64(ceil_div(columns, widest), ceil_div(iso_get_num_threads(), slabs));
    j.width = ceil_div(ceil_div(columns, parts), LINE_VALUES) * LINE_VALUES;
    j.across = ceil_div(columns, j.width);
    j.count = j.across * slabs;
    j.per_task = ceil_div(TASK_VALUES, min_i64(j.width, columns) * plan->axis.size);
    iso_parallel(ceil_div(j.count, j.per_task), run_task, &j);
}
