/* The GPUs of both vendors, and calls into their drivers. */
#pragma once

#include "gpu/driver.h"
#include "runtime/stream.h"

enum { GPU_REASON_BYTES = 256 };

typedef struct gpu_device {
    iso_device id;
    const gpu_driver *driver;
    int handle;
    int processors;
    int cache_bytes;      /* of the L2 cache */
    uint32_t most_blocks; /* in one launch */
    char target[GPU_TARGET_BYTES];
    bool usable;
    char why_unusable[GPU_REASON_BYTES];

    pthread_mutex_t lock; /* for what is set up on first use */
    atomic_bool attached;
    void *context;
    unsigned long long context_id;
    struct gpu_module *modules;
    atomic_int level; /* a gpu_level, or 0 until it is known */
    uint32_t *probe_failed;
    struct gpu_buffer *_Atomic retired; /* scratch of graphs that are gone */
} gpu_device;

iso_status iso_gpu_count(iso_device_kind kind, int *count);
iso_status iso_gpu_check_usable(iso_device id);
iso_status iso_gpu_describe(iso_device id, iso_device_info *info);

enum { GPU_MAX_DEVICES = 64 }; /* of each vendor */

/* For a device that was counted. */
gpu_device *iso_gpu_device(iso_device id);

/* Within a scope the device is current, and calls such as allocation do not
 * disturb a graph capture, on this thread or another. */
typedef struct gpu_scope {
    const gpu_device *device;
    int saved, capture_mode;
} gpu_scope;

iso_status iso_gpu_enter(gpu_scope *scope, gpu_device *device);
void iso_gpu_leave(const gpu_scope *scope);

/* Turns the code of the driver call at `offset` in the table into a status and a message. */
iso_status iso_gpu_status(const gpu_device *device, size_t offset, int code);

/* Leaves the scope, then does the same. */
iso_status iso_gpu_finish(const gpu_scope *scope, size_t offset, int code);

/* Makes one driver call in a scope of its own, and gives a status. */
#define GPU_CALL(gpu, field, ...)                                                                  \
    __extension__({                                                                                \
        gpu_scope call_scope;                                                                      \
        const iso_status entered = iso_gpu_enter(&call_scope, gpu);                                \
        entered != ISO_OK ? entered                                                                \
                          : iso_gpu_finish(&call_scope, offsetof(gpu_driver, field),               \
                                           call_scope.device->driver->field(__VA_ARGS__));         \
    })
