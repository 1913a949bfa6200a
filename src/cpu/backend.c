/* The CPU's table. Work runs at once, so there is never any to wait for. */
#include "cpu/copy.h"
#include "cpu/isa.h"
#include "cpu/pool.h"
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
    ISO_TRY(iso_cpu_choose());
    ISO_TRY(iso_check_thread_setting());
    *result = 1;
    return ISO_OK;
}

static iso_status describe(iso_device device, iso_device_info *info)
{
    (void)device;
    struct utsname system;
    uname(&system);
    snprintf(info->model, sizeof info->model, "%s", system.machine);
    snprintf(info->target, sizeof info->target, "%s", iso_cpu_isa_name());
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

const iso_backend iso_cpu_backend = {
    .count = count,
    .describe = describe,
    .stream_open = stream_done,
    .stream_close = stream_done,
    .stream_synchronize = stream_done,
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
};
