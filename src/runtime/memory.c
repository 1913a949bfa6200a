#include "runtime/backend.h"

static iso_status find(iso_device device, iso_memory_kind kind, const iso_backend **backend)
{
    if (kind != ISO_MEMORY_DEVICE && kind != ISO_MEMORY_PINNED)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "kind is %d; use ISO_MEMORY_DEVICE or ISO_MEMORY_PINNED",
                        (int)kind);
    return iso_backend_for(device, backend);
}

iso_status iso_malloc(void **data, iso_device device, iso_memory_kind kind, size_t bytes)
{
    iso_begin(__func__);
    ISO_REQUIRE(data);
    const iso_backend *backend = NULL;
    ISO_TRY(find(device, kind, &backend));
    if (bytes > PTRDIFF_MAX)
        return ISO_FAIL(ISO_ERR_MEMORY, "%zu bytes overflow the address space", bytes);
    void *made = NULL;
    if (bytes)
        ISO_TRY(backend->allocate(device, kind, bytes, &made));
    *data = made;
    return ISO_OK;
}

iso_status iso_free(void *data, iso_device device, iso_memory_kind kind)
{
    iso_begin(__func__);
    const iso_backend *backend = NULL;
    ISO_TRY(find(device, kind, &backend));
    return data ? backend->release(device, kind, data) : ISO_OK;
}
