#include "cpu/copy.h"

#include "cpu/cursor.h"
#include "cpu/pool.h"

#include <string.h>

enum { LEAST_TASK_BYTES = 1 << 18 };

typedef struct job {
    const iso_copy_plan *plan;
    int64_t per_task;
} job;

static void run_task(void *context, int64_t task)
{
    const job *j = context;
    const iso_layout *layout = &j->plan->layout;
    const iso_dim dim = layout->dims[0];
    const int64_t size = j->plan->element_bytes;
    cursor c = cursor_at(layout, task * j->per_task);
    for (int64_t left = min_i64(j->per_task, layout->count - task * j->per_task); left;) {
        const int64_t run = cursor_run(&c, left);
        copy_elements((char *)layout->y + c.y * size, dim.y, (const char *)layout->x + c.x * size,
                      dim.x, run, size);
        cursor_advance(&c, run);
        left -= run;
    }
}

/* One task for each thread: memcpy passes the caches by only for large pieces. */
iso_status iso_cpu_copy(iso_stream *stream, const iso_copy_plan *plan)
{
    (void)stream;
    const int64_t count = plan->layout.count;
    job j = {plan, max_i64(ceil_div(count, iso_get_num_threads()),
                           LEAST_TASK_BYTES / plan->element_bytes)};
    iso_parallel(ceil_div(count, j.per_task), run_task, &j);
    return ISO_OK;
}

iso_status iso_cpu_transfer(iso_stream *stream, void *to, const void *from, size_t bytes)
{
    const iso_copy_plan plan = {
        {.y = to, .x = from, .count = (int64_t)bytes, 2, 1, {iso_dim_of((int64_t)bytes, 1, 1)}}, 1};
    return iso_cpu_copy(stream, &plan);
}

iso_status iso_cpu_fill(iso_stream *stream, void *to, uint32_t word, size_t count)
{
    (void)stream;
    for (size_t i = 0; i < count; i++)
        memcpy((uint32_t *)to + i, &word, sizeof word);
    return ISO_OK;
}
