/* A GPU vendor's driver. CUDA's driver API and HIP agree in the shape of most
 * calls and in the constants below, so one table holds either. */
#pragma once

#include "runtime/shared_library.h"

/* X(field, CUDA's name, HIP's name, parameters). Each returns 0 or an error code. */
#define GPU_CALLS(X)                                                                               \
    X(device_get, cuDeviceGet, hipDeviceGet, (int *handle, int index))                             \
    X(device_name, cuDeviceGetName, hipDeviceGetName, (char *name, int size, int handle))          \
    X(device_memory, cuDeviceTotalMem_v2, hipDeviceTotalMem, (size_t * bytes, int handle))         \
    X(device_attribute, cuDeviceGetAttribute, hipDeviceGetAttribute,                               \
      (int *value, int attribute, int handle))                                                     \
    X(allocate, cuMemAlloc_v2, hipMalloc, (void **data, size_t bytes))                             \
    X(release, cuMemFree_v2, hipFree, (void *data))                                                \
    X(allocate_pinned, cuMemHostAlloc, hipHostMalloc, (void **data, size_t bytes, unsigned flags)) \
    X(release_pinned, cuMemFreeHost, hipHostFree, (void *data))                                    \
    X(fill, cuMemsetD32Async, hipMemsetD32Async,                                                   \
      (void *to, unsigned word, size_t count, void *stream))                                       \
    X(stream_create, cuStreamCreate, hipStreamCreateWithFlags, (void **stream, unsigned flags))    \
    X(stream_destroy, cuStreamDestroy_v2, hipStreamDestroy, (void *stream))                        \
    X(stream_synchronize, cuStreamSynchronize, hipStreamSynchronize, (void *stream))               \
    X(stream_wait, cuStreamWaitEvent, hipStreamWaitEvent,                                          \
      (void *stream, void *event, unsigned flags))                                                 \
    X(event_create, cuEventCreate, hipEventCreateWithFlags, (void **event, unsigned flags))        \
    X(event_destroy, cuEventDestroy_v2, hipEventDestroy, (void *event))                            \
    X(event_record, cuEventRecord, hipEventRecord, (void *event, void *stream))                    \
    X(event_synchronize, cuEventSynchronize, hipEventSynchronize, (void *event))                   \
    X(event_elapsed, cuEventElapsedTime, hipEventElapsedTime, (float *ms, void *start, void *end)) \
    X(module_load, cuModuleLoadData, hipModuleLoadData, (void **module, const void *image))        \
    X(module_function, cuModuleGetFunction, hipModuleGetFunction,                                  \
      (void **function, void *module, const char *name))                                           \
    X(occupancy, cuOccupancyMaxActiveBlocksPerMultiprocessor,                                      \
      hipModuleOccupancyMaxActiveBlocksPerMultiprocessor,                                          \
      (int *blocks, void *function, int threads, size_t shared))                                   \
    X(launch, cuLaunchKernel, hipModuleLaunchKernel,                                               \
      (void *function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,            \
       unsigned bz, unsigned shared, void *stream, void **arguments, void **extra))                \
    X(capture_mode, cuThreadExchangeStreamCaptureMode, hipThreadExchangeStreamCaptureMode,         \
      (int *mode))                                                                                 \
    X(capture_info, cuStreamGetCaptureInfo_v2, hipStreamGetCaptureInfo_v2,                         \
      (void *stream, int *status, unsigned long long *id, void **graph, void **nodes,              \
       size_t *node_count))                                                                        \
    X(object_create, cuUserObjectCreate, hipUserObjectCreate,                                      \
      (void **object, void *data, void (*destroy)(void *), unsigned count, unsigned flags))        \
    X(object_release, cuUserObjectRelease, hipUserObjectRelease, (void *object, unsigned count))   \
    X(graph_retain, cuGraphRetainUserObject, hipGraphRetainUserObject,                             \
      (void *graph, void *object, unsigned count, unsigned flags))

enum {
    GPU_OUT_OF_MEMORY = 2,
    GPU_NO_DEVICE = 100,
    GPU_NO_BINARY = 209,
    GPU_CONTEXT_DESTROYED = 709,
    GPU_STREAM_PER_THREAD = 2, /* a handle that means the calling thread's own stream */
    GPU_EVENT_NO_TIMING = 2,
    GPU_STREAM_NON_BLOCKING = 1,
    GPU_PINNED_PORTABLE = 1,
    GPU_CAPTURE_RELAXED = 2,
    GPU_OBJECT_NO_SYNC = 1,
    GPU_OBJECT_MOVE = 1
};

enum { GPU_TARGET_BYTES = 32 };

struct cuda_launch;

typedef struct gpu_driver {
    const iso_library *library;
    const iso_symbol *adapters; /* the calls behind those that differ, up to a NULL name */
    int version;                /* in the vendor's own encoding */
    int processors_attribute, cache_attribute, grid_attribute;

#define X(field, cuda, hip, parameters)                                                            \
    int(*field) parameters; // NOLINT(bugprone-macro-parentheses)
    GPU_CALLS(X)
#undef X

    /* Where the vendors differ: cuda.c and hip.c. These return driver codes too. */
    int (*count)(int *count);
    int (*target)(int handle, char name[GPU_TARGET_BYTES]);
    int (*attach)(int handle, void **context);
    /* A number that changes when the device is reset. NULL for HIP, which has none. */
    int (*context_id)(void *context, unsigned long long *id);
    /* Makes a device current. `leave` gets the `saved` that it gave. */
    int (*enter)(int index, void *context, int *saved);
    void (*leave)(int saved);
    int (*transfer)(void *to, const void *from, size_t bytes, void *stream);
    const char *(*error_text)(int code);

    /* Only CUDA has these, and cuda.h their structs. */
    int (*function_attribute)(void *function, int attribute, int value);
    int (*ask_function)(int *value, int attribute, void *function);
    int (*launch_with)(const struct cuda_launch *launch, void *function, void **arguments,
                       void **extra);
    int (*cluster_occupancy)(int *clusters, void *function, const struct cuda_launch *launch);
    int (*encode_map)(void *map, int type, uint32_t rank, const void *data, const uint64_t *sizes,
                      const uint64_t *strides, const uint32_t *box, const uint32_t *steps,
                      int interleave, int swizzle, int promotion, int fill);
} gpu_driver;

/* Each gives its vendor's driver, or NULL and the reason. Neither is called again once its driver
 * is in use. */
const gpu_driver *iso_cuda_driver(char why[ISO_MESSAGE_BYTES]);
const gpu_driver *iso_hip_driver(char why[ISO_MESSAGE_BYTES]);
