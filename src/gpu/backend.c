/* The table for NVIDIA and AMD GPUs, with their streams and events. */
#include "gpu/memory.h"

static iso_status stream_open(iso_stream *stream)
{
    gpu_device *device = iso_gpu_device(stream->device);
    if (stream->owns_native)
        return GPU_CALL(device, stream_create, &stream->native, GPU_STREAM_NON_BLOCKING);
    if ((uintptr_t)stream->native == GPU_STREAM_PER_THREAD)
        return GPU_CALL(device, event_create, &stream->last_use, GPU_EVENT_NO_TIMING);
    return ISO_OK;
}

static iso_status stream_close(iso_stream *stream)
{
    const iso_status status = iso_gpu_drop_scratch(stream);
    if (stream->owns_native)
        ISO_TRY(GPU_CALL(iso_gpu_device(stream->device), stream_destroy, stream->native));
    if (stream->last_use)
        ISO_TRY(GPU_CALL(iso_gpu_device(stream->device), event_destroy, stream->last_use));
    return status;
}

static iso_status stream_synchronize(iso_stream *stream)
{
    ISO_TRY(iso_gpu_check_can_wait(stream));
    return GPU_CALL(iso_gpu_device(stream->device), stream_synchronize, stream->native);
}

static iso_status stream_wait(iso_stream *stream, iso_event *event)
{
    return GPU_CALL(iso_gpu_device(stream->device), stream_wait, stream->native, event->native, 0);
}

/* Never 0, and never used again, as a pthread_t is. */
static uint64_t thread_number(void)
{
    static _Atomic uint64_t threads;
    static _Thread_local uint64_t number;
    if (!number)
        number = ++threads;
    return number;
}

/* cudaStreamPerThread and hipStreamPerThread are another stream in each thread, but their wrapper
 * has one scratch and one library handle. So a thread's work waits for the last thread's use of
 * those. A capture takes no part: it runs nothing, and may not wait for work outside its graph. */
static iso_status follow_last_use(iso_hold *hold)
{
    iso_stream *stream = hold->stream;
    void *graph = NULL;
    ISO_TRY(iso_gpu_capturing(stream, &graph));
    if (!graph && stream->last_thread && stream->last_thread != thread_number())
        ISO_TRY(GPU_CALL(iso_gpu_device(stream->device), stream_wait, stream->native,
                         stream->last_use, 0));
    hold->ordered = !graph;
    return ISO_OK;
}

static iso_status record_last_use(iso_stream *stream)
{
    ISO_TRY(
        GPU_CALL(iso_gpu_device(stream->device), event_record, stream->last_use, stream->native));
    stream->last_thread = thread_number();
    return ISO_OK;
}

static iso_status event_open(iso_event *event)
{
    return GPU_CALL(iso_gpu_device(event->device), event_create, &event->native, 0);
}

static iso_status event_close(iso_event *event)
{
    return GPU_CALL(iso_gpu_device(event->device), event_destroy, event->native);
}

static iso_status event_record(iso_event *event, iso_stream *stream)
{
    return GPU_CALL(iso_gpu_device(event->device), event_record, event->native, stream->native);
}

static iso_status event_synchronize(iso_event *event)
{
    return GPU_CALL(iso_gpu_device(event->device), event_synchronize, event->native);
}

static iso_status event_elapsed(iso_event *start, iso_event *end, double *seconds)
{
    float milliseconds = 0;
    ISO_TRY(GPU_CALL(iso_gpu_device(end->device), event_elapsed, &milliseconds, start->native,
                     end->native));
    *seconds = milliseconds * 1e-3;
    return ISO_OK;
}

const iso_backend iso_gpu_backend = {
    .count = iso_gpu_count,
    .check_usable = iso_gpu_check_usable,
    .describe = iso_gpu_describe,
    .stream_open = stream_open,
    .stream_close = stream_close,
    .stream_synchronize = stream_synchronize,
    .stream_wait = stream_wait,
    .follow_last_use = follow_last_use,
    .record_last_use = record_last_use,
    .event_open = event_open,
    .event_close = event_close,
    .event_record = event_record,
    .event_synchronize = event_synchronize,
    .event_elapsed = event_elapsed,
    .allocate = iso_gpu_allocate,
    .release = iso_gpu_release,
    .cached_scratch = iso_gpu_cached_scratch,
    .transfer = iso_gpu_transfer,
    .fill = iso_gpu_fill,
};
