/* Where an operator's scratch memory comes from. */
#include "runtime/stream.h"
#include "runtime/sized.h"

enum { SCRATCH_ALIGNMENT = 16 };

static iso_status acquire_from_allocator(iso_stream *stream, size_t bytes, void **data)
{
    const iso_allocator *allocator = &stream->allocator;
    const char *call = iso_current_call();
    void *given = allocator->acquire(allocator->context, stream, bytes);
    const bool aligned = (uintptr_t)given % SCRATCH_ALIGNMENT == 0;
    if (!aligned)
        allocator->release(allocator->context, stream, given);
    iso_begin(call);
    if (!given)
        return ISO_FAIL(ISO_ERR_MEMORY, "the stream's allocator has no %zu bytes of scratch",
                        bytes);
    if (!aligned)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the stream's allocator gave %p; scratch must be aligned to %d bytes",
                        given, SCRATCH_ALIGNMENT);
    *data = given;
    return ISO_OK;
}

static iso_status acquire(iso_hold *hold, size_t bytes)
{
    iso_stream *stream = hold->stream;
    if (hold->source == ISO_SCRATCH_ALLOCATOR)
        return acquire_from_allocator(stream, bytes, &hold->scratch);
    if (hold->source == ISO_SCRATCH_WORKSPACE) {
        if (bytes > stream->workspace_bytes)
            return ISO_FAIL(ISO_ERR_MEMORY, "the workspace has %zu bytes; this call needs %zu",
                            stream->workspace_bytes, bytes);
        hold->scratch = stream->workspace;
        return ISO_OK;
    }
    if (stream->backend->cached_scratch)
        return stream->backend->cached_scratch(stream, bytes, &hold->scratch);
    return stream->backend->allocate(stream->device, ISO_MEMORY_DEVICE, bytes, &hold->scratch);
}

iso_status iso_hold_begin(iso_hold *hold, iso_stream *stream, size_t scratch_bytes)
{
    /* A CPU stream with default scratch has no shared state. Without a lock, threads use it side by
     * side. */
    *hold = (iso_hold){.stream = stream,
                       .source = ISO_SCRATCH_DEFAULT,
                       .locked = stream->backend->cached_scratch ||
                                 stream->source != ISO_SCRATCH_DEFAULT};
    if (hold->locked) {
        iso_lock_take(&stream->lock);
        hold->source = stream->source;
    }
    iso_status status = stream->last_use ? stream->backend->follow_last_use(hold) : ISO_OK;
    if (status == ISO_OK && scratch_bytes)
        status = acquire(hold, scratch_bytes);
    return status == ISO_OK ? ISO_OK : iso_hold_end(hold, status);
}

iso_status iso_hold_end(iso_hold *hold, iso_status status)
{
    iso_stream *stream = hold->stream;
    if (hold->scratch && hold->source == ISO_SCRATCH_ALLOCATOR)
        stream->allocator.release(stream->allocator.context, stream, hold->scratch);
    if (hold->scratch && hold->source == ISO_SCRATCH_DEFAULT && !stream->backend->cached_scratch)
        stream->backend->release(stream->device, ISO_MEMORY_DEVICE, hold->scratch);
    if (hold->ordered && (hold->scratch || stream->library_handle)) {
        const iso_status recorded = stream->backend->record_last_use(stream);
        status = status != ISO_OK ? status : recorded;
    }
    if (hold->locked)
        iso_lock_give(&stream->lock);
    return status;
}

iso_status iso_stream_set_allocator(iso_stream *stream, const iso_allocator *allocator)
{
    iso_begin(__func__);
    ISO_REQUIRE(stream);
    iso_allocator copy;
    if (allocator) {
        ISO_TRY(ISO_READ_SIZED(&copy, allocator, release));
        ISO_REQUIRE(allocator->acquire);
        ISO_REQUIRE(allocator->release);
    }
    iso_lock_take(&stream->lock);
    iso_fork_delay();
    if (allocator)
        stream->allocator = copy;
    stream->source = allocator ? ISO_SCRATCH_ALLOCATOR : ISO_SCRATCH_DEFAULT;
    iso_fork_allow();
    iso_lock_give(&stream->lock);
    return ISO_OK;
}

iso_status iso_stream_set_workspace(iso_stream *stream, void *data, size_t bytes)
{
    iso_begin(__func__);
    ISO_REQUIRE(stream);
    if (bytes)
        ISO_REQUIRE(data);
    if ((uintptr_t)data % SCRATCH_ALIGNMENT)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "data is %p; a workspace must be aligned to %d bytes",
                        data, SCRATCH_ALIGNMENT);
    iso_lock_take(&stream->lock);
    iso_fork_delay();
    stream->workspace = data;
    stream->workspace_bytes = bytes;
    stream->source = ISO_SCRATCH_WORKSPACE;
    iso_fork_allow();
    iso_lock_give(&stream->lock);
    return ISO_OK;
}
