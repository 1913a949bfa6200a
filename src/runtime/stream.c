#include "runtime/stream.h"

#include <stdlib.h>

iso_status iso_stream_open(iso_stream **result, iso_device device, void *native, bool owned)
{
    const iso_backend *backend = NULL;
    ISO_TRY(iso_backend_for(device, &backend));
    iso_stream *stream = malloc(sizeof *stream);
    if (!stream)
        return ISO_FAIL(ISO_ERR_MEMORY, "out of memory for a stream");
    *stream = (iso_stream){.device = device,
                           .backend = backend,
                           .native = native,
                           .owns_native = owned,
                           .lock.mutex = PTHREAD_MUTEX_INITIALIZER};
    const iso_status status = backend->stream_open(stream);
    if (status == ISO_OK)
        *result = stream;
    else
        free(stream);
    return status;
}

iso_status iso_stream_close(iso_stream *stream)
{
    const iso_status detached = stream->library_handle ? stream->close_library(stream) : ISO_OK;
    const iso_status status = stream->backend->stream_close(stream);
    pthread_mutex_destroy(&stream->lock.mutex);
    free(stream);
    return status != ISO_OK ? status : detached;
}

iso_status iso_stream_create(iso_stream **stream, iso_device device)
{
    iso_begin(__func__);
    ISO_REQUIRE(stream);
    return iso_stream_open(stream, device, NULL, true);
}

iso_status iso_stream_wrap(iso_stream **stream, iso_device device, void *native)
{
    iso_begin(__func__);
    ISO_REQUIRE(stream);
    if (device.kind == ISO_CPU && native)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "native is %p; the CPU has no native streams, pass NULL",
                        native);
    return iso_stream_open(stream, device, native, false);
}

iso_status iso_stream_destroy(iso_stream *stream)
{
    iso_begin(__func__);
    return stream ? iso_stream_close(stream) : ISO_OK;
}

iso_status iso_stream_synchronize(iso_stream *stream)
{
    iso_begin(__func__);
    ISO_REQUIRE(stream);
    return stream->backend->stream_synchronize(stream);
}

void *iso_stream_native(const iso_stream *stream) { return stream ? stream->native : NULL; }
