/* Statuses, devices, streams, events, memory and tensor views.
 *
 * Every function may be called from several threads. A call that is refused
 * changes no output and no state, and leaves its stream usable. The caller's
 * current GPU and floating-point mode are left as they were. */
#ifndef ISOBIT_RUNTIME_H
#define ISOBIT_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ISO_API __attribute__((visibility("default")))

#define ISO_VERSION "0.2.0"

/** The version of the library that is loaded, in the form of ISO_VERSION. */
ISO_API const char *iso_version(void);

/* ---- Statuses ---- */

typedef enum iso_status {
    ISO_OK = 0,
    ISO_ERR_ARGUMENT = 1,    /**< A null, or a wrong shape, axis, device, value or overlap. */
    ISO_ERR_DTYPE = 2,       /**< A dtype that the call does not take. */
    ISO_ERR_MEMORY = 3,      /**< Out of memory, or too small a workspace. */
    ISO_ERR_UNAVAILABLE = 4, /**< A driver, a library or this card's kernels are missing. */
    ISO_ERR_DEVICE = 5,      /**< The driver or a vendor library failed. */
    ISO_ERR_CAPTURE = 6,     /**< The call has to wait, and its stream is capturing a graph. */
    ISO_ERR_UNSUPPORTED = 7  /**< A BLAS, or the chosen algorithm, cannot run this problem. */
} iso_status;

/** The enumerator's name, such as "ISO_ERR_DTYPE". */
ISO_API const char *iso_status_name(iso_status status);

/** Why this thread's last failed call failed; "" if none has. The text lasts
 * until the thread's next call into the library. */
ISO_API const char *iso_last_error(void);

/* ---- Devices ---- */

typedef enum iso_device_kind { ISO_CPU = 0, ISO_CUDA = 1, ISO_HIP = 2 } iso_device_kind;

/** A zeroed iso_device is the CPU. */
typedef struct iso_device {
    iso_device_kind kind;
    int32_t index;
} iso_device;

/** "cpu", "cuda" or "hip"; NULL past the last kind, so it can drive a loop. */
ISO_API const char *iso_device_kind_name(iso_device_kind kind);

/** Counts the devices of one kind, opening its driver on first use. If none is
 * usable, *count is 0, the status is ISO_ERR_UNAVAILABLE and iso_last_error()
 * says why; the next call looks again.
 *
 * Indices are the driver's. A card is unusable if this build has no kernels for
 * it, or its driver is too old for them. The count ends at the last usable
 * card, so an unusable one is counted only if a usable one follows it. Every
 * call that names an unusable card gives ISO_ERR_UNAVAILABLE and the reason. */
ISO_API iso_status iso_device_count(iso_device_kind kind, int *count);

/** Reads a name such as "cpu", "cuda" or "HIP:1". The device need not exist. */
ISO_API iso_status iso_device_parse(const char *name, iso_device *device);

typedef struct iso_device_info {
    size_t size;           /**< Set to sizeof(iso_device_info) before the call. */
    char name[16];         /**< "cpu", "cuda:0", ... */
    char model[128];       /**< The card's product name, or the CPU's architecture. */
    char target[32];       /**< The code that runs on it: "avx2", "sm_90", "gfx942", ... */
    uint64_t memory_bytes; /**< All of its memory, used or free. */
    int32_t processors;    /**< CPU threads in use, or a GPU's multiprocessors. */
} iso_device_info;

/** Also tells whether a device is usable. It takes none of a GPU's memory. */
ISO_API iso_status iso_device_describe(iso_device device, iso_device_info *info);

/** Sets how many threads a CPU operator may use, from 1 to 1024. 0 restores the
 * default: ISOBIT_NUM_THREADS, or else the cores this process may run on, up to
 * its container's CPU quota.
 * Results never depend on it. A BLAS library keeps its own threads. */
ISO_API iso_status iso_set_num_threads(int count);
ISO_API int iso_get_num_threads(void);

/* ---- Streams and events ---- */

/** An ordered queue of work on one device. A CPU stream runs each call at once. */
typedef struct iso_stream iso_stream;

/** On a GPU, the new stream does not synchronize with the default stream. */
ISO_API iso_status iso_stream_create(iso_stream **stream, iso_device device);

/** Queues on the caller's cudaStream_t or hipStream_t, which must outlive the
 * wrapper. NULL is the legacy default stream, and the only value for the CPU. A
 * CUDA stream must belong to the device's primary context, as the runtime API's do.
 *
 * With cudaStreamPerThread or hipStreamPerThread, each call goes to the calling
 * thread's stream. Threads may share the wrapper: work that needs its scratch or
 * its BLAS handle waits, on the GPU, for the last work that did. */
ISO_API iso_status iso_stream_wrap(iso_stream **stream, iso_device device, void *native);

/** Frees the stream and its scratch, waiting for work that uses them. Takes NULL. */
ISO_API iso_status iso_stream_destroy(iso_stream *stream);

/** Waits until all work queued so far has run. */
ISO_API iso_status iso_stream_synchronize(iso_stream *stream);

/** Loads the kernels and, if its library is installed, the BLAS handle, which
 * are otherwise loaded on first use. Call it before capturing a graph. */
ISO_API iso_status iso_stream_prepare(iso_stream *stream);

/** The cudaStream_t or hipStream_t behind a stream; NULL on the CPU. */
ISO_API void *iso_stream_native(const iso_stream *stream);

/** A point in a stream's work, with the time at which it was reached. */
typedef struct iso_event iso_event;

ISO_API iso_status iso_event_create(iso_event **event, iso_device device);
ISO_API iso_status iso_event_destroy(iso_event *event);

/** Marks the end of the work queued so far on a stream of the event's device. */
ISO_API iso_status iso_event_record(iso_event *event, iso_stream *stream);

/** Waits until a recorded event is reached. */
ISO_API iso_status iso_event_synchronize(iso_event *event);

/** Waits for both events, then gives the time between them. */
ISO_API iso_status iso_event_elapsed(iso_event *start, iso_event *end, double *seconds);

/** Makes later work on `stream` follow a recorded event of any device. Between
 * devices of different kinds, the calling thread does the waiting. */
ISO_API iso_status iso_stream_wait(iso_stream *stream, iso_event *event);

/* ---- Memory ---- */

typedef enum iso_memory_kind {
    ISO_MEMORY_DEVICE = 0, /**< The device's own memory. */
    ISO_MEMORY_PINNED = 1  /**< CPU memory that the device copies to and from without waiting. */
} iso_memory_kind;

/** Allocates memory aligned to 256 bytes. Zero bytes give NULL. */
ISO_API iso_status iso_malloc(void **data, iso_device device, iso_memory_kind kind, size_t bytes);

/** Frees what iso_malloc gave for this device and kind. A GPU waits for its work first. */
ISO_API iso_status iso_free(void *data, iso_device device, iso_memory_kind kind);

/** A source of scratch memory, ordered with a stream's work. An operator calls
 * `acquire` at most once, queues its work and calls `release` at once, so the
 * memory may be given out again only to work that follows on that stream.
 * Neither function may run operators on the stream. */
typedef struct iso_allocator {
    size_t size; /**< sizeof(iso_allocator) */
    void *context;
    /** Memory on the stream's device, aligned to 16 bytes, or NULL if there is none. */
    void *(*acquire)(void *context, iso_stream *stream, size_t bytes);
    void (*release)(void *context, iso_stream *stream, void *data);
} iso_allocator;

/** Takes the stream's scratch from `allocator`, which is copied. NULL restores
 * the default: a cached buffer, or during capture one that the graph owns. */
ISO_API iso_status iso_stream_set_allocator(iso_stream *stream, const iso_allocator *allocator);

/** Takes the stream's scratch from one buffer, aligned to 16 bytes, and refuses
 * a call that needs more than `bytes`. Operators have _workspace_size queries.
 * It holds until the next iso_stream_set_allocator or iso_stream_set_workspace. */
ISO_API iso_status iso_stream_set_workspace(iso_stream *stream, void *data, size_t bytes);

/* ---- Tensors ---- */

typedef enum iso_dtype {
    ISO_BOOL = 1,
    ISO_I8 = 2,
    ISO_U8 = 3,
    ISO_I16 = 4,
    ISO_U16 = 5,
    ISO_I32 = 6,
    ISO_U32 = 7,
    ISO_I64 = 8,
    ISO_U64 = 9,
    ISO_F16 = 10,
    ISO_BF16 = 11,
    ISO_F32 = 12,
    ISO_F64 = 13,
    ISO_C64 = 14,
    ISO_C128 = 15
} iso_dtype;

/** NumPy's name for a dtype, such as "float32"; NULL if it is not one. */
ISO_API const char *iso_dtype_name(iso_dtype dtype);

/** The bytes in one element; 0 if it is not a dtype. */
ISO_API size_t iso_dtype_size(iso_dtype dtype);

#define ISO_MAX_DIMS 8

/** A view of memory that the caller owns. Calls copy the descriptor; the data
 * must live until the stream has run them.
 *
 * Strides count elements. They may be negative and, in an input, zero. `data`
 * points at element (0, ..., 0) and is aligned to one element (complex: to one
 * part). It may be NULL if an extent is 0. */
typedef struct iso_tensor {
    void *data;
    iso_device device;
    iso_dtype dtype;
    int32_t ndim;
    int64_t shape[ISO_MAX_DIMS];
    int64_t strides[ISO_MAX_DIMS];
} iso_tensor;

/** A row-major view without gaps. Its arguments are checked by the call that takes it. */
ISO_API iso_tensor iso_tensor_dense(void *data, iso_device device, iso_dtype dtype, int ndim,
                                    const int64_t *shape);

/** Queues y = x, for tensors of one shape.
 *
 * On the stream's device, any strides work, and the dtypes may differ. A float is
 * rounded once. A float that becomes an integer is cut toward zero and saturates,
 * and NaN gives 0. Integers wrap. Complex values cannot become real ones.
 *
 * Between that device and the CPU or another GPU of its kind, both views must have
 * the same dtype and the same layout, without gaps.
 * CPU memory that is not pinned may make the call wait. */
ISO_API iso_status iso_copy(iso_stream *stream, const iso_tensor *y, const iso_tensor *x);

#ifdef __cplusplus
}
#endif
#endif
