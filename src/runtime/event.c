#include "runtime/stream.h"

#include <stdlib.h>

static iso_status check_recorded(const char *name, iso_event *event)
{
    if (!event)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "%s is null", name);
    if (!event->recorded)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "%s was never recorded; call iso_event_record first",
                        name);
    return ISO_OK;
}

iso_status iso_event_create(iso_event **event, iso_device device)
{
    iso_begin(__func__);
    ISO_REQUIRE(event);
    const iso_backend *backend = NULL;
    ISO_TRY(iso_backend_for(device, &backend));
    iso_event *made = malloc(sizeof *made);
    if (!made)
        return ISO_FAIL(ISO_ERR_MEMORY, "out of memory for an event");
    *made = (iso_event){.device = device, .backend = backend};
    const iso_status status = backend->event_open(made);
    if (status == ISO_OK)
        *event = made;
    else
        free(made);
    return status;
}

iso_status iso_event_destroy(iso_event *event)
{
    iso_begin(__func__);
    const iso_status status = event ? event->backend->event_close(event) : ISO_OK;
    free(event);
    return status;
}

iso_status iso_event_record(iso_event *event, iso_stream *stream)
{
    iso_begin(__func__);
    ISO_REQUIRE(event);
    ISO_REQUIRE(stream);
    if (!iso_same_device(event->device, stream->device))
        return ISO_FAIL(ISO_ERR_ARGUMENT, "the event is on %s but the stream is on %s",
                        iso_device_text(event->device).text, iso_device_text(stream->device).text);
    ISO_TRY(event->backend->event_record(event, stream));
    event->recorded = true;
    return ISO_OK;
}

iso_status iso_event_synchronize(iso_event *event)
{
    iso_begin(__func__);
    ISO_TRY(check_recorded("event", event));
    return event->backend->event_synchronize(event);
}

iso_status iso_event_elapsed(iso_event *start, iso_event *end, double *seconds)
{
    iso_begin(__func__);
    ISO_TRY(check_recorded("start", start));
    ISO_TRY(check_recorded("end", end));
    ISO_REQUIRE(seconds);
    if (!iso_same_device(start->device, end->device))
        return ISO_FAIL(ISO_ERR_ARGUMENT, "start is on %s but end is on %s",
                        iso_device_text(start->device).text, iso_device_text(end->device).text);
    ISO_TRY(start->backend->event_synchronize(start));
    ISO_TRY(end->backend->event_synchronize(end));
    return end->backend->event_elapsed(start, end, seconds);
}

iso_status iso_stream_wait(iso_stream *stream, iso_event *event)
{
    iso_begin(__func__);
    ISO_REQUIRE(stream);
    ISO_TRY(check_recorded("event", event));
    if (event->device.kind != stream->device.kind)
        return event->backend->event_synchronize(event);
    return stream->backend->stream_wait(stream, event);
}
