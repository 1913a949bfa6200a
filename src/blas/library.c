#include "blas/library.h"

#include "gpu/device.h"

#include <stdio.h>
#include <string.h>

static struct slot {
    const iso_blas_vendor *vendor;
    const iso_blas_table *_Atomic registered;
    pthread_once_t once;
    const iso_blas_table *built_in;
    char why[ISO_MESSAGE_BYTES];
} slots[ISO_DEVICE_KINDS] = {
    [ISO_CPU] = {.vendor = &iso_cblas, .once = PTHREAD_ONCE_INIT},
    [ISO_CUDA] = {.vendor = &iso_cublas, .once = PTHREAD_ONCE_INIT},
    [ISO_HIP] = {.once = PTHREAD_ONCE_INIT},
};

static _Thread_local struct slot *opening; /* pthread_once passes no argument */

static void open_slot(void)
{
    if (opening->vendor)
        opening->built_in = opening->vendor->open(opening->why);
    else
        snprintf(opening->why, sizeof opening->why, "none is built in; see iso_blas_register");
}

static const iso_blas_table *built_in(iso_device_kind kind)
{
    opening = &slots[kind];
    pthread_once(&slots[kind].once, open_slot);
    return slots[kind].built_in;
}

static iso_status require_built_in(iso_device_kind kind, const iso_blas_table **table)
{
    *table = built_in(kind);
    if (!*table)
        return ISO_FAIL(ISO_ERR_UNAVAILABLE, "there is no BLAS for %s: %s",
                        iso_device_kind_name(kind), slots[kind].why);
    return ISO_OK;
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

static iso_status attach(iso_stream *stream)
{
    const iso_blas_vendor *vendor = slots[stream->device.kind].vendor;
    if (!vendor->attach || stream->blas_handle)
        return ISO_OK;
    gpu_scope scope;
    ISO_TRY(enter(stream, &scope));
    return leave(&scope, vendor->attach(stream));
}

iso_status iso_blas_find(iso_stream *stream, size_t offset, const iso_blas_table **table)
{
    void (*routine)(void) = NULL;
    *table = slots[stream->device.kind].registered;
    if (*table && offset + sizeof routine <= (*table)->size)
        memcpy(&routine, (const char *)*table + offset, sizeof routine);
    if (routine)
        return ISO_OK;
    ISO_TRY(require_built_in(stream->device.kind, table));
    return attach(stream);
}

/* A program's own routine cannot set the message, and may have changed the call's name. */
static iso_status report(const iso_stream *stream, const iso_blas_table *table, const char *call,
                         iso_status status)
{
    iso_begin(call);
    if (status != ISO_OK && table == slots[stream->device.kind].registered)
        return ISO_FAIL(status, "the registered BLAS \"%s\" returned %s", table->name,
                        iso_status_name(status));
    return status;
}

iso_status iso_blas_run_gemm(iso_stream *stream, const iso_blas_table *table,
                             const iso_gemm_call *call)
{
    const char *name = iso_current_call();
    gpu_scope scope;
    ISO_TRY(enter(stream, &scope));
    return leave(&scope, report(stream, table, name, table->gemm(table->context, stream, call)));
}

iso_status iso_blas_run_gemv(iso_stream *stream, const iso_blas_table *table,
                             const iso_gemv_call *call)
{
    const char *name = iso_current_call();
    gpu_scope scope;
    ISO_TRY(enter(stream, &scope));
    return leave(&scope, report(stream, table, name, table->gemv(table->context, stream, call)));
}

iso_status iso_blas_prepare(iso_stream *stream)
{
    if (!built_in(stream->device.kind))
        return ISO_OK;
    iso_hold hold;
    ISO_TRY(iso_hold_begin(&hold, stream, 0));
    return iso_hold_end(&hold, attach(stream));
}

void iso_blas_close(iso_stream *stream)
{
    gpu_scope scope;
    if (!stream->blas_handle || enter(stream, &scope) != ISO_OK)
        return;
    slots[stream->device.kind].vendor->detach(stream);
    leave(&scope, ISO_OK);
}

iso_status iso_blas_library(iso_device_kind kind, const char **description)
{
    iso_begin(__func__);
    ISO_TRY(iso_check_kind(kind));
    ISO_REQUIRE(description);
    const iso_blas_table *table = slots[kind].registered;
    if (!table)
        ISO_TRY(require_built_in(kind, &table));
    *description = table->name;
    return ISO_OK;
}

iso_status iso_blas_register(iso_device_kind kind, const iso_blas_table *table)
{
    iso_begin(__func__);
    ISO_TRY(iso_check_kind(kind));
    if (table && table->size < offsetof(iso_blas_table, gemm))
        return ISO_FAIL(ISO_ERR_ARGUMENT, "table->size is %zu; set it to sizeof(iso_blas_table)",
                        table->size);
    if (table)
        ISO_REQUIRE(table->name);
    slots[kind].registered = table;
    return ISO_OK;
}
