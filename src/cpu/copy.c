#include "cpu/copy.h"

#include "cpu/pool.h"
#include "runtime/sizes.h"

#include <string.h>

enum { LEAST_TASK_BYTES = 1 << 18 };

typedef struct job {
    char *to;
    const char *from;
    int64_t bytes, per_task;
} job;

static void run_task(void *context, int64_t task)
{
    const job *j = context;
    const int64_t at = task * j->per_task;
    memcpy(j->to + at, j->from + at, (size_t)min_i64(j->per_task, j->bytes - at));
}

/* One task for each thread: memcpy passes the caches by only for large pieces. */
iso_status iso_cpu_transfer(iso_stream *stream, void *to, const void *from, size_t bytes)
{
    (void)stream;
    job j = {to, from, (int64_t)bytes,
             max_i64(ceil_div((int64_t)bytes, iso_get_num_threads()), LEAST_TASK_BYTES)};
    iso_parallel(ceil_div(j.bytes, j.per_task), run_task, &j);
    return ISO_OK;
}

iso_status iso_cpu_fill(iso_stream *stream, void *to, uint32_t word, size_t count)
{
    (void)stream;
    for (size_t i = 0; i < count; i++)
        memcpy((uint32_t *)to + i, &word, sizeof word);
    return ISO_OK;
}
