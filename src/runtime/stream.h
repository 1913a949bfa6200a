/* Streams and events, as back ends see them. */
#pragma once

#include "runtime/backend.h"
#include "runtime/fork.h"

typedef enum iso_scratch_source {
    ISO_SCRATCH_DEFAULT,
    ISO_SCRATCH_ALLOCATOR,
    ISO_SCRATCH_WORKSPACE
} iso_scratch_source;

struct iso_stream {
    iso_device device;
    const iso_backend *backend;
    void *native;
    bool owns_native;

    iso_lock lock; /* guards what follows; taken by iso_hold_begin */
    _Atomic iso_scratch_source source;
    iso_allocator allocator;
    void *workspace;
    size_t workspace_bytes;
    struct gpu_buffer *cache;
    void *library_handle; /* a vendor library's, which close_library frees */
    iso_status (*close_library)(iso_stream *stream);

    /* Only for a wrapper of the per-thread default stream: the end of the last work that used the
     * scratch or the library handle, and the thread that queued it, or 0. */
    void *last_use;
    uint64_t last_thread;
};

struct iso_event {
    iso_device device;
    const iso_backend *backend;
    void *native;
    _Atomic int64_t nanoseconds; /* on the CPU */
    atomic_bool recorded;
};

/* One operator's hold on a stream. Until it ends, the scratch and the library
 * handle are the operator's own, so several launches can share them. */
struct iso_hold {
    iso_stream *stream;
    void *scratch; /* aligned to 16 bytes; NULL if none was asked for */
    iso_scratch_source source;
    bool locked;
    bool ordered; /* after other threads' holds, on a per-thread stream */
};

iso_status iso_hold_begin(iso_hold *hold, iso_stream *stream, size_t scratch_bytes);

/* Ends a hold that began. Passes the operator's status through. */
iso_status iso_hold_end(iso_hold *hold, iso_status status);

/* Makes a stream without opening a public call. */
iso_status iso_stream_open(iso_stream **result, iso_device device, void *native, bool owned);
iso_status iso_stream_close(iso_stream *stream);
