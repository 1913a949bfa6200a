#include "gpu/memory.h"

#include <stdlib.h>

enum { LEAST_SCRATCH = 1 << 16 };

typedef struct gpu_buffer {
    void *data;
    size_t bytes;
    gpu_device *device;
    struct gpu_buffer *next;
} gpu_buffer;

iso_status iso_gpu_allocate(iso_device id, iso_memory_kind kind, size_t bytes, void **data)
{
    gpu_device *device = iso_gpu_device(id);
    const bool pinned = kind == ISO_MEMORY_PINNED;
    const iso_status status =
        pinned ? GPU_CALL(device, allocate_pinned, data, bytes, GPU_PINNED_PORTABLE)
               : GPU_CALL(device, allocate, data, bytes);
    if (status == ISO_ERR_MEMORY)
        return ISO_FAIL(status, "%s is out of %smemory for %zu bytes", iso_device_text(id).text,
                        pinned ? "pinned " : "", bytes);
    return status;
}

iso_status iso_gpu_release(iso_device id, iso_memory_kind kind, void *data)
{
    gpu_device *device = iso_gpu_device(id);
    return kind == ISO_MEMORY_PINNED ? GPU_CALL(device, release_pinned, data)
                                     : GPU_CALL(device, release, data);
}

iso_status iso_gpu_transfer(iso_stream *stream, void *to, const void *from, size_t bytes)
{
    return GPU_CALL(iso_gpu_device(stream->device), transfer, to, from, bytes, stream->native);
}

iso_status iso_gpu_fill(iso_stream *stream, void *to, uint32_t word, size_t count)
{
    return GPU_CALL(iso_gpu_device(stream->device), fill, to, word, count, stream->native);
}

iso_status iso_gpu_capturing(iso_stream *stream, void **graph)
{
    int capturing = 0;
    ISO_TRY(GPU_CALL(iso_gpu_device(stream->device), capture_info, stream->native, &capturing, NULL,
                     graph, NULL, NULL));
    if (!capturing)
        *graph = NULL;
    return ISO_OK;
}

iso_status iso_gpu_refuse_capture(iso_stream *stream, const char *message)
{
    void *graph = NULL;
    ISO_TRY(iso_gpu_capturing(stream, &graph));
    return graph ? ISO_FAIL(ISO_ERR_CAPTURE, "%s", message) : ISO_OK;
}

iso_status iso_gpu_check_can_wait(iso_stream *stream)
{
    return iso_gpu_refuse_capture(stream, "this call waits for the stream, which is capturing a "
                                          "graph; make it before or after the capture");
}

static iso_status new_buffer(gpu_device *device, size_t bytes, gpu_buffer **result)
{
    void *data = NULL;
    ISO_TRY(iso_gpu_allocate(device->id, ISO_MEMORY_DEVICE, bytes, &data));
    *result = malloc(sizeof **result);
    if (!*result) {
        iso_gpu_release(device->id, ISO_MEMORY_DEVICE, data);
        return ISO_FAIL(ISO_ERR_MEMORY, "out of memory for a scratch record");
    }
    **result = (gpu_buffer){data, bytes, device, NULL};
    return ISO_OK;
}

/* The driver calls this when a graph and its last replay are gone. It may not call back. */
static void retire(void *record)
{
    gpu_buffer *buffer = record;
    buffer->next = buffer->device->retired;
    while (!atomic_compare_exchange_weak(&buffer->device->retired, &buffer->next, buffer)) {
    }
}

static gpu_buffer *reuse_retired(gpu_device *device, size_t bytes)
{
    gpu_buffer *found = NULL;
    for (gpu_buffer *buffer = atomic_exchange(&device->retired, NULL), *next; buffer;
         buffer = next) {
        next = buffer->next;
        if (!found && buffer->bytes >= bytes && buffer->bytes / 2 <= bytes)
            found = buffer;
        else
            retire(buffer);
    }
    return found;
}

/* A graph may be replayed on any stream, at any time, so it owns its scratch. */
static iso_status graph_scratch(gpu_device *device, void *graph, size_t bytes, void **data)
{
    gpu_buffer *buffer = reuse_retired(device, bytes);
    if (!buffer)
        ISO_TRY(new_buffer(device, bytes, &buffer));
    *data = buffer->data;
    void *object = NULL;
    iso_status status =
        GPU_CALL(device, object_create, &object, buffer, retire, 1, GPU_OBJECT_NO_SYNC);
    if (status != ISO_OK) {
        retire(buffer);
        return status;
    }
    status = GPU_CALL(device, graph_retain, graph, object, 1, GPU_OBJECT_MOVE);
    if (status != ISO_OK)
        GPU_CALL(device, object_release, object, 1);
    return status;
}

/* Freeing waits for the whole device, so an outgrown buffer stays until the
 * stream closes. Each is at least twice the last, which bounds the waste. */
iso_status iso_gpu_cached_scratch(iso_stream *stream, size_t bytes, void **data)
{
    gpu_device *device = iso_gpu_device(stream->device);
    void *graph = NULL;
    ISO_TRY(iso_gpu_capturing(stream, &graph));
    if (graph)
        return graph_scratch(device, graph, bytes, data);
    if (!stream->cache || stream->cache->bytes < bytes) {
        const size_t least = stream->cache ? 2 * stream->cache->bytes : LEAST_SCRATCH;
        gpu_buffer *buffer = NULL;
        ISO_TRY(new_buffer(device, bytes > least ? bytes : least, &buffer));
        buffer->next = stream->cache;
        stream->cache = buffer;
    }
    *data = stream->cache->data;
    return ISO_OK;
}

static iso_status free_buffers(gpu_buffer *buffer, iso_status status)
{
    for (gpu_buffer *next; buffer; buffer = next) {
        const iso_status freed =
            iso_gpu_release(buffer->device->id, ISO_MEMORY_DEVICE, buffer->data);
        status = freed != ISO_OK ? freed : status;
        next = buffer->next;
        free(buffer);
    }
    return status;
}

iso_status iso_gpu_drop_scratch(iso_stream *stream)
{
    const iso_status status = free_buffers(stream->cache, ISO_OK);
    stream->cache = NULL;
    return free_buffers(atomic_exchange(&iso_gpu_device(stream->device)->retired, NULL), status);
}
