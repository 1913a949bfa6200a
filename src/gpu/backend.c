/* The table for NVIDIA and AMD GPUs, with their streams and events. */
#include "gpu/memory.h"

static iso_status stream_open(iso_stream *stream)
{
    if (!stream->owns_native)
        return ISO_OK;
    return GPU_CALL(iso_gpu_device(stream->device), stream_create, &stream->native,
                    GPU_STREAM_NON_BLOCKING);
}

static iso_status stream_close(iso_stream *stream)
{
    const iso_status status = iso_gpu_drop_scratch(stream);
    if (stream->owns_native)
        ISO_TRY(GPU_CALL(iso_gpu_device(stream->device), stream_destroy, stream->native));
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
    .describe = iso_gpu_describe,
    .stream_open = stream_open,
    .stream_close = stream_close,
    .stream_synchronize = stream_synchronize,
    .stream_wait = stream_wait,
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
