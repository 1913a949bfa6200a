/* The CPU's table. Work runs at once, so there is never any to wait for. */
#include "cpu/copy.h"
#include "cpu/kernels.h"
#include "ops/matmul/cpu/work.h"
#include "cpu/pool.h"
#include "ops/random/cpu/kernels.h"
#include "runtime/stream.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

enum { ALIGNMENT = 256, HUGE_PAGE = 2 << 20 };

static iso_status count(iso_device_kind kind, int *result)
{
    (void)kind;
    const iso_cpu_isa *isa = NULL;
    ISO_TRY(iso_cpu_choose(&isa));
    ISO_TRY(iso_check_thread_setting());
    *result = 1;
    return ISO_OK;
}

static iso_status describe(iso_device device, iso_device_info *info)
{
    (void)device;
    const iso_cpu_isa *isa = NULL;
    ISO_TRY(iso_cpu_choose(&isa));
    struct utsname system;
    uname(&system);
    snprintf(info->model, sizeof info->model, "%s", system.machine);
    snprintf(info->target, sizeof info->target, "%s", isa->name);
    info->memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    info->processors = iso_get_num_threads();
    return ISO_OK;
}

static iso_status stream_done(iso_stream *stream)
{
    (void)stream;
    return ISO_OK;
}

static iso_status event_done(iso_event *event)
{
    (void)event;
    return ISO_OK;
}

static iso_status stream_wait(iso_stream *stream, iso_event *event)
{
    (void)stream;
    return event_done(event);
}

static iso_status event_record(iso_event *event, iso_stream *stream)
{
    (void)stream;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    event->nanoseconds = now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
    return ISO_OK;
}

static iso_status event_elapsed(iso_event *start, iso_event *end, double *seconds)
{
    *seconds = (double)(end->nanoseconds - start->nanoseconds) * 1e-9;
    return ISO_OK;
}

static iso_status allocate(iso_device device, iso_memory_kind kind, size_t bytes, void **data)
{
    (void)device;
    (void)kind;
    const bool large = bytes >= 2 * (size_t)HUGE_PAGE;
    if (posix_memalign(data, large ? HUGE_PAGE : ALIGNMENT, bytes))
        return ISO_FAIL(ISO_ERR_MEMORY, "cpu is out of memory for %zu bytes", bytes);
    if (large)
        madvise(*data, bytes, MADV_HUGEPAGE);
    return ISO_OK;
}

static iso_status release(iso_device device, iso_memory_kind kind, void *data)
{
    (void)device;
    (void)kind;
    free(data);
    return ISO_OK;
}

static iso_status scan_workspace(const iso_scan_plan *plan, size_t *bytes)
{
    *bytes = iso_cpu_scan_workspace(plan);
    return ISO_OK;
}

static iso_status run_scan(iso_stream *stream, const iso_scan_plan *plan)
{
    const iso_cpu_isa *isa = NULL;
    ISO_TRY(iso_cpu_choose(&isa));
    iso_hold hold;
    ISO_TRY(iso_hold_begin(&hold, stream, iso_cpu_scan_workspace(plan)));
    isa->kernels->scan[plan->sum](plan, hold.scratch);
    return iso_hold_end(&hold, ISO_OK);
}

static iso_status run_pow(iso_stream *stream, const iso_pow_plan *plan)
{
    (void)stream;
    const iso_cpu_isa *isa = NULL;
    ISO_TRY(iso_cpu_choose(&isa));
    isa->kernels->pow(plan);
    return ISO_OK;
}

static iso_status run_extreme(iso_stream *stream, const iso_extreme_plan *plan)
{
    (void)stream;
    const iso_cpu_isa *isa = NULL;
    ISO_TRY(iso_cpu_choose(&isa));
    iso_parallel(1, isa->kernels->extreme, (void *)plan);
    return ISO_OK;
}

const iso_backend iso_cpu_backend = {
    .count = count,
    .describe = describe,
    .stream_open = stream_done,
    .stream_close = stream_done,
    .stream_synchronize = stream_done,
    .stream_prepare = stream_done,
    .stream_wait = stream_wait,
    .event_open = event_done,
    .event_close = event_done,
    .event_record = event_record,
    .event_synchronize = event_done,
    .event_elapsed = event_elapsed,
    .allocate = allocate,
    .release = release,
    .transfer = iso_cpu_transfer,
    .fill = iso_cpu_fill,
    .copy = iso_cpu_copy,
    .rng_open = iso_cpu_rng_open,
    .rng_close = iso_cpu_rng_close,
    .rng_change = iso_cpu_rng_change,
    .random = iso_cpu_random,
    .xorwow_seed = iso_cpu_xorwow_seed,
    .xorwow = iso_cpu_xorwow,
    .torch_cuda = iso_cpu_torch_cuda,
    .twister = iso_cpu_twister,
    .words_save = iso_cpu_words_save,
    .words_restore = iso_cpu_words_restore,
    .scan_workspace = scan_workspace,
    .scan = run_scan,
    .pow = run_pow,
    .matmul_workspace = iso_cpu_matmul_workspace,
    .matmul = iso_cpu_matmul,
    .extreme = run_extreme,
};
