/* The back-end interface, and the registry that finds one for a device. */
#pragma once

#include <isobit/random.h>

#include "blas/extreme_plan.h"
#include "ops/matmul/plan.h"
#include "ops/pow/plan.h"
#include "runtime/status.h"
#include "ops/random/torch_plan.h"

/* `count` is called first, and the rest only with a device that it counted. */
typedef struct iso_backend {
    iso_status (*count)(iso_device_kind kind, int *count);
    iso_status (*describe)(iso_device device, iso_device_info *info);

    iso_status (*stream_open)(iso_stream *stream);
    iso_status (*stream_close)(iso_stream *stream);
    iso_status (*stream_synchronize)(iso_stream *stream);
    iso_status (*stream_prepare)(iso_stream *stream);
    /* Keeps the stream busy for a few hundred microseconds, while calls are queued to be timed.
     * NULL where calls run at once. */
    iso_status (*stream_delay)(iso_stream *stream);
    iso_status (*stream_wait)(iso_stream *stream, iso_event *event);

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

    iso_status (*copy)(iso_stream *stream, const iso_copy_plan *plan);

    /* Gives a generator its cell, and seeds any engines. Any stream can then use it. After a
     * failure it is still closed, if it has a cell. */
    iso_status (*rng_open)(iso_rng *rng, iso_rng_state state);
    iso_status (*rng_close)(iso_rng *rng);
    /* With `before` set, waits, and gives the state that the change found. */
    iso_status (*rng_change)(iso_stream *stream, iso_rng_cell *cell, iso_rng_change change,
                             iso_rng_state *before);
    size_t random_workspace;
    iso_status (*random)(iso_stream *stream, const iso_random_plan *plan);
    /* Builds the engines anew from the cell's state. */
    iso_status (*xorwow_seed)(iso_stream *stream, const iso_rng *rng);
    iso_status (*xorwow)(iso_stream *stream, const iso_xorwow_plan *plan);
    iso_status (*torch_cuda)(iso_stream *stream, const iso_torch_cuda_plan *plan);
    iso_status (*twister)(iso_stream *stream, const iso_twister_plan *plan);
    /* These copy a generator's words, and wait. */
    iso_status (*words_save)(iso_stream *stream, const iso_rng *rng, void *to);
    iso_status (*words_restore)(iso_stream *stream, const iso_rng *rng, const void *from);

    iso_status (*scan_workspace)(const iso_scan_plan *plan, size_t *bytes);
    iso_status (*scan)(iso_stream *stream, const iso_scan_plan *plan);
    iso_status (*pow)(iso_stream *stream, const iso_pow_plan *plan);
    iso_status (*matmul_workspace)(const iso_stream *stream, const iso_matmul_plan *plan,
                                   size_t *bytes);
    iso_status (*matmul)(iso_stream *stream, const iso_matmul_plan *plan);
    iso_status (*extreme)(iso_stream *stream, const iso_extreme_plan *plan);
} iso_backend;

extern const iso_backend iso_cpu_backend, iso_gpu_backend;

enum { ISO_DEVICE_KINDS = ISO_HIP + 1 };

iso_status iso_check_kind(iso_device_kind kind);

/* Fails unless the device exists. */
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
