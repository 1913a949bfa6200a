#include "blas/library.h"

#include "blas/rotation.h"
#include "gpu/device.h"
#include "blas/gpu/norm.h"
#include "runtime/sized.h"
#include "runtime/sizes.h"

static struct slot {
    const iso_blas_vendor *vendor;
    const iso_blas_table *_Atomic registered;
    iso_lock opening;
    const char *_Atomic name; /* of the built-in library, once it has opened */
} slots[ISO_DEVICE_KINDS] = {
    [ISO_CPU] = {.vendor = &iso_cblas, .opening.mutex = PTHREAD_MUTEX_INITIALIZER},
    [ISO_CUDA] = {.vendor = &iso_cublas, .opening.mutex = PTHREAD_MUTEX_INITIALIZER},
    [ISO_HIP] = {.vendor = &iso_rocblas, .opening.mutex = PTHREAD_MUTEX_INITIALIZER},
};

/* A failure is not remembered: the library may be installed, or loaded by a framework, later. */
static iso_status open_built_in(iso_device_kind kind)
{
    struct slot *slot = &slots[kind];
    char why[ISO_MESSAGE_BYTES];
    iso_lock_take(&slot->opening);
    const char *name = slot->name ? slot->name : slot->vendor->open(why);
    slot->name = name;
    iso_lock_give(&slot->opening);
    return name ? ISO_OK
                : ISO_FAIL(ISO_ERR_UNAVAILABLE, "there is no BLAS for %s: %s",
                           iso_device_kind_name(kind), why);
}

static iso_status require_built_in(iso_device_kind kind)
{
    return slots[kind].name ? ISO_OK : open_built_in(kind);
}

static iso_status enter(iso_stream *stream, gpu_scope *scope)
{
    scope->device = NULL;
    return stream->device.kind == ISO_CPU ? ISO_OK
                                          : iso_gpu_enter(scope, iso_gpu_device(stream->device));
}

static iso_status leave(const gpu_scope *scope, iso_status status)
{
    if (scope->device)
        iso_gpu_leave(scope);
    return status;
}

static iso_status detach(iso_stream *stream)
{
    gpu_scope scope;
    ISO_TRY(enter(stream, &scope));
    return leave(&scope, slots[stream->device.kind].vendor->detach(stream));
}

static iso_status attach(iso_stream *stream)
{
    const iso_blas_vendor *vendor = slots[stream->device.kind].vendor;
    if (!vendor->attach || stream->library_handle)
        return ISO_OK;
    stream->close_library = detach;
    gpu_scope scope;
    ISO_TRY(enter(stream, &scope));
    return leave(&scope, vendor->attach(stream));
}

iso_status iso_blas_check_library(const iso_stream *stream)
{
    return slots[stream->device.kind].registered ? ISO_OK : require_built_in(stream->device.kind);
}

bool iso_blas_needs_guard(const iso_stream *stream)
{
    return slots[stream->device.kind].vendor->needs_guard;
}

bool iso_blas_has_table(const iso_stream *stream) { return slots[stream->device.kind].registered; }

const char *iso_blas_description(iso_device_kind kind)
{
    const iso_blas_table *table = slots[kind].registered;
    return table ? table->name : slots[kind].name;
}

static bool takes_own_norm(const iso_blas_vendor *vendor, const iso_blas_call *call)
{
    return call->routine == ISO_BLAS_NRM2 && vendor->unscaled_nrm2;
}

size_t iso_blas_library_workspace(const iso_stream *stream, const iso_blas_call *call)
{
    const iso_blas_vendor *vendor = slots[stream->device.kind].vendor;
    if (takes_own_norm(vendor, call))
        return GPU_NORM_SCRATCH;
    return call->routine == ISO_BLAS_GEMM && vendor->workspace ? vendor->workspace(call) : 0;
}

iso_status iso_blas_admit(iso_stream *stream, const iso_blas_call *call)
{
    const struct slot *slot = &slots[stream->device.kind];
    if (slot->registered)
        return ISO_OK;
    ISO_TRY(require_built_in(stream->device.kind));
    ISO_TRY(attach(stream));
    return slot->vendor->admit ? slot->vendor->admit(stream, call) : ISO_OK;
}

static iso_status dispatch(iso_stream *stream, const iso_blas_call *call)
{
    const struct slot *slot = &slots[stream->device.kind];
    const iso_blas_table *table = slot->registered;
    if (table) {
        /* A program's own routine cannot set the message, and may change the call's name. */
        const char *name = iso_current_call();
        const iso_status status = table->run(table->context, stream, call);
        iso_begin(name);
        if (status == ISO_OK)
            return ISO_OK;
        if (status != ISO_ERR_UNSUPPORTED)
            return ISO_FAIL(status, "the registered BLAS \"%s\" returned %s", table->name,
                            iso_status_name(status));
    }
    if (call->routine == ISO_BLAS_ROTG || call->routine == ISO_BLAS_ROTMG)
        return iso_blas_construct_rotation(stream, call);
    ISO_TRY(require_built_in(stream->device.kind));
    if (takes_own_norm(slot->vendor, call))
        return iso_gpu_norm(stream, call);
    ISO_TRY(attach(stream));
    return slot->vendor->run(stream, call);
}

iso_status iso_blas_dispatch(iso_stream *stream, const iso_blas_call *call)
{
    gpu_scope scope;
    ISO_TRY(enter(stream, &scope));
    return leave(&scope, dispatch(stream, call));
}

iso_status iso_blas_conjugate(iso_stream *stream, void *data, iso_dtype dtype, int64_t count)
{
    enum { MOST = 1 << 29 };
    static const float minus_one_f32 = -1;
    static const double minus_one_f64 = -1;
    const size_t size = iso_dtype_size(dtype);
    for (int64_t done = 0; done < count; done += MOST) {
        const iso_blas_call call = {.size = sizeof call,
                                    .routine = ISO_BLAS_SCAL,
                                    .dtype = iso_real_part(dtype),
                                    .n = min_i64(count - done, MOST),
                                    .alpha = dtype == ISO_C64 ? (const void *)&minus_one_f32
                                                              : &minus_one_f64,
                                    .c = {(char *)data + (size_t)done * size + size / 2, 2, 0}};
        ISO_TRY(iso_blas_dispatch(stream, &call));
    }
    return ISO_OK;
}

iso_status iso_blas_list(iso_stream *stream, const iso_blas_call *call, iso_gemm_algorithm *list,
                         size_t *count)
{
    const struct slot *slot = &slots[stream->device.kind];
    if (slot->registered || !slot->name || !slot->vendor->algorithms) {
        *count = 0;
        return ISO_OK;
    }
    ISO_TRY(attach(stream));
    gpu_scope scope;
    ISO_TRY(enter(stream, &scope));
    return leave(&scope, slot->vendor->algorithms(stream, call, list, count));
}

/* The program may use no BLAS, so a library that is missing or unusable is no failure here. A BLAS
 * call tries again, and reports it. */
iso_status iso_blas_prepare(iso_stream *stream)
{
    if (require_built_in(stream->device.kind) != ISO_OK)
        return ISO_OK;
    iso_hold hold;
    ISO_TRY(iso_hold_begin(&hold, stream, 0));
    (void)attach(stream);
    return iso_hold_end(&hold, ISO_OK);
}

iso_status iso_blas_library(iso_device_kind kind, const char **description)
{
    iso_begin(__func__);
    ISO_TRY(iso_check_kind(kind));
    ISO_REQUIRE(description);
    if (!slots[kind].registered) {
        int devices = 0; /* rocBLAS may abort if it finds none */
        ISO_TRY(iso_count_devices(kind, &devices));
        ISO_TRY(require_built_in(kind));
    }
    *description = iso_blas_description(kind);
    return ISO_OK;
}

iso_status iso_blas_register(iso_device_kind kind, const iso_blas_table *table)
{
    iso_begin(__func__);
    ISO_TRY(iso_check_kind(kind));
    if (table) {
        iso_blas_table checked;
        ISO_TRY(ISO_READ_SIZED(&checked, table, run));
        ISO_REQUIRE(table->name);
        ISO_REQUIRE(table->run);
    }
    slots[kind].registered = table;
    return ISO_OK;
}
