/* GPU memory, and the scratch that streams and graphs keep. */
#pragma once

#include "gpu/device.h"

iso_status iso_gpu_allocate(iso_device id, iso_memory_kind kind, size_t bytes, void **data);
iso_status iso_gpu_release(iso_device id, iso_memory_kind kind, void *data);
iso_status iso_gpu_transfer(iso_stream *stream, void *to, const void *from, size_t bytes);
iso_status iso_gpu_fill(iso_stream *stream, void *to, uint32_t word, size_t count);

iso_status iso_gpu_cached_scratch(iso_stream *stream, size_t bytes, void **data);
iso_status iso_gpu_drop_scratch(iso_stream *stream);

/* The graph that the stream is capturing into, or NULL. */
iso_status iso_gpu_capturing(iso_stream *stream, void **graph);

/* Fails during capture, when waiting for the stream would ruin the graph. */
iso_status iso_gpu_check_can_wait(iso_stream *stream);

/* The same, with a message of the caller's. */
iso_status iso_gpu_refuse_capture(iso_stream *stream, const char *message);
