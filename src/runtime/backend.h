/* What every kind of device does, and the registry that finds that for a device. */
#pragma once

#include "runtime/status.h"

#include <stdbool.h>

typedef struct iso_hold iso_hold;

/* `count` is called first, and the rest only with a device that it counted. */
typedef struct iso_backend {
    iso_status (*count)(iso_device_kind kind, int *count);
    /* Fails for a device that is present but cannot be used. NULL if there are none such. */
    iso_status (*check_usable)(iso_device device);
    iso_status (*describe)(iso_device device, iso_device_info *info);

    iso_status (*stream_open)(iso_stream *stream);
    iso_status (*stream_close)(iso_stream *stream);
    iso_status (*stream_synchronize)(iso_stream *stream);
    iso_status (*stream_wait)(iso_stream *stream, iso_event *event);
    /* These begin and end a hold on a stream that has `last_use`. */
    iso_status (*follow_last_use)(iso_hold *hold);
    iso_status (*record_last_use)(iso_stream *stream);

    iso_status (*event_open)(iso_event *event);
    iso_status (*event_close)(iso_event *event);
    iso_status (*event_record)(iso_event *event, iso_stream *stream);
    iso_status (*event_synchronize)(iso_event *event);
    iso_status (*event_elapsed)(iso_event *start, iso_event *end, double *seconds);

    iso_status (*allocate)(iso_device device, iso_memory_kind kind, size_t bytes, void **data);
    iso_status (*release)(iso_device device, iso_memory_kind kind, void *data);
    /* Scratch that the stream keeps, for its holder. If NULL, each call allocates its own. */
    iso_status (*cached_scratch)(iso_stream *stream, size_t bytes, void **data);
    /* Queues a copy of bytes within the device, or to or from it. */
    iso_status (*transfer)(iso_stream *stream, void *to, const void *from, size_t bytes);
    /* Queues a store of `count` equal 32-bit words. */
    iso_status (*fill)(iso_stream *stream, void *to, uint32_t word, size_t count);
} iso_backend;

extern const iso_backend iso_cpu_backend, iso_gpu_backend;

enum { ISO_DEVICE_KINDS = ISO_HIP + 1 };

iso_status iso_check_kind(iso_device_kind kind);

/* Fails unless the kind has a usable device. */
iso_status iso_count_devices(iso_device_kind kind, int *count);

/* Fails unless the device exists and is usable. */
iso_status iso_backend_for(iso_device device, const iso_backend **backend);

static inline bool iso_same_device(iso_device a, iso_device b)
{
    return a.kind == b.kind && a.index == b.index;
}

/* A short text, returned by value for use within one expression. */
typedef struct iso_text {
    char text[192];
} iso_text;

iso_text iso_device_text(iso_device device);
