#include "gpu/device.h"

#include "gpu/support.h"

#include <stdio.h>
#include <string.h>

/* HIP keeps blocks * threads below 2^32. */
enum { MOST_BLOCKS = (1 << 24) - 1 };

/* Until a vendor has a usable card, each call looks again: the program may have loaded the driver
 * since. Once `count` is set, nothing here changes. */
static struct vendor {
    iso_lock lock;
    atomic_int count; /* up to the last usable card */
    int present;      /* all that the driver lists */
    gpu_device devices[GPU_MAX_DEVICES];
} cuda = {.lock.mutex = PTHREAD_MUTEX_INITIALIZER}, hip = {.lock.mutex = PTHREAD_MUTEX_INITIALIZER};

static struct vendor *vendor_of(iso_device_kind kind) { return kind == ISO_CUDA ? &cuda : &hip; }

static const char *call_name(const gpu_driver *driver, size_t offset)
{
    for (const iso_symbol *adapter = driver->adapters; adapter->name; adapter++)
        if (adapter->offset == offset)
            return adapter->name;
    for (size_t i = 0; i < driver->library->symbol_count; i++)
        if (driver->library->symbols[i].offset == offset)
            return driver->library->symbols[i].name;
    return "the driver";
}

/* `call` gets the offset of the last call made. */
static int identify(gpu_device *device, size_t *call)
{
    const gpu_driver *driver = device->driver;
    *call = offsetof(gpu_driver, device_get);
    int code = driver->device_get(&device->handle, device->id.index);
    if (code)
        return code;
    *call = offsetof(gpu_driver, device_attribute);
    code =
        driver->device_attribute(&device->processors, driver->processors_attribute, device->handle);
    if (!code)
        code =
            driver->device_attribute(&device->cache_bytes, driver->cache_attribute, device->handle);
    int grid = 0;
    if (!code)
        code = driver->device_attribute(&grid, driver->grid_attribute, device->handle);
    if (code)
        return code;
    device->most_blocks = grid > 0 && grid < MOST_BLOCKS ? (uint32_t)grid : MOST_BLOCKS;
    *call = offsetof(gpu_driver, target);
    return driver->target(device->handle, device->target);
}

/* Makes no context: listing devices must not take their memory. */
static bool list_devices(struct vendor *vendor, iso_device_kind kind, char why[ISO_MESSAGE_BYTES])
{
    const gpu_driver *driver = kind == ISO_CUDA ? iso_cuda_driver(why) : iso_hip_driver(why);
    if (!driver)
        return false;
    int count = 0;
    size_t call = offsetof(gpu_driver, count);
    int code = driver->count(&count);
    if (!code && !count)
        code = GPU_NO_DEVICE;
    vendor->present = count < GPU_MAX_DEVICES ? count : GPU_MAX_DEVICES;
    for (int index = 0; !code && index < vendor->present; index++) {
        vendor->devices[index] =
            (gpu_device){.id = {kind, index}, .driver = driver, .lock = PTHREAD_MUTEX_INITIALIZER};
        code = identify(&vendor->devices[index], &call);
    }
    if (code)
        snprintf(why, ISO_MESSAGE_BYTES, "%s says \"%s\" (%d)", call_name(driver, call),
                 driver->error_text(code), code);
    return !code;
}

/* Cards keep the driver's indices. Unusable ones at the end are not counted, so that a loop over
 * the count meets one only if a usable card follows it. `why` gets a reason for each model. */
static int count_usable(struct vendor *vendor, char why[ISO_MESSAGE_BYTES])
{
    int count = 0;
    *why = 0;
    for (int index = 0; index < vendor->present; index++) {
        gpu_device *device = &vendor->devices[index];
        device->usable = iso_gpu_is_supported(device, device->why_unusable);
        const size_t used = strlen(why);
        if (device->usable)
            count = index + 1;
        else if (!index || strcmp(device->target, device[-1].target) != 0)
            snprintf(why + used, ISO_MESSAGE_BYTES - used, "%s%s", used ? ". " : "",
                     device->why_unusable);
    }
    return count;
}

static iso_status discover(struct vendor *vendor, iso_device_kind kind)
{
    char why[ISO_MESSAGE_BYTES];
    iso_lock_take(&vendor->lock);
    if (!vendor->count && list_devices(vendor, kind, why))
        vendor->count = count_usable(vendor, why);
    const bool found = vendor->count;
    iso_lock_give(&vendor->lock);
    if (!found)
        return ISO_FAIL(ISO_ERR_UNAVAILABLE, "%s is unavailable: %s", iso_device_kind_name(kind),
                        why);
    return ISO_OK;
}

iso_status iso_gpu_count(iso_device_kind kind, int *count)
{
    struct vendor *vendor = vendor_of(kind);
    if (!vendor->count)
        ISO_TRY(discover(vendor, kind));
    *count = vendor->count;
    return ISO_OK;
}

gpu_device *iso_gpu_device(iso_device id) { return &vendor_of(id.kind)->devices[id.index]; }

iso_status iso_gpu_check_usable(iso_device id)
{
    if (id.index >= 0 && id.index < vendor_of(id.kind)->present && !iso_gpu_device(id)->usable)
        return ISO_FAIL(ISO_ERR_UNAVAILABLE, "%s", iso_gpu_device(id)->why_unusable);
    return ISO_OK;
}

iso_status iso_gpu_describe(iso_device id, iso_device_info *info)
{
    const gpu_device *device = iso_gpu_device(id);
    size_t bytes = 0;
    ISO_TRY(iso_gpu_status(
        device, offsetof(gpu_driver, device_name),
        device->driver->device_name(info->model, sizeof info->model, device->handle)));
    ISO_TRY(iso_gpu_status(device, offsetof(gpu_driver, device_memory),
                           device->driver->device_memory(&bytes, device->handle)));
    info->memory_bytes = bytes;
    info->processors = device->processors;
    memcpy(info->target, device->target, sizeof info->target);
    return ISO_OK;
}

iso_status iso_gpu_status(const gpu_device *device, size_t offset, int code)
{
    if (!code)
        return ISO_OK;
    return ISO_FAIL(code == GPU_OUT_OF_MEMORY ? ISO_ERR_MEMORY : ISO_ERR_DEVICE,
                    "%s failed on %s: %s (%d)", call_name(device->driver, offset),
                    iso_device_text(device->id).text, device->driver->error_text(code), code);
}

static int attach(gpu_device *device)
{
    pthread_mutex_lock(&device->lock);
    const gpu_driver *driver = device->driver;
    int code = device->attached ? 0 : driver->attach(device->handle, &device->context);
    if (!code && !device->attached && driver->context_id)
        code = driver->context_id(device->context, &device->context_id);
    device->attached = !code;
    pthread_mutex_unlock(&device->lock);
    return code;
}

/* A reset destroys the kernels, streams and memory of a context, but its handle stays the same. The
 * driver would crash on our old handles, and our old addresses may now be someone else's. */
static iso_status check_not_reset(const gpu_device *device)
{
    unsigned long long id = 0;
    const int code = device->driver->context_id(device->context, &id);
    if (code == GPU_CONTEXT_DESTROYED || (!code && id != device->context_id))
        return ISO_FAIL(ISO_ERR_DEVICE,
                        "%s was reset, which destroyed isobit's kernels, streams and memory on it; "
                        "call cudaDeviceReset only after the last use of isobit",
                        iso_device_text(device->id).text);
    return iso_gpu_status(device, offsetof(gpu_driver, context_id), code);
}

iso_status iso_gpu_enter(gpu_scope *scope, gpu_device *device)
{
    *scope = (gpu_scope){.device = device, .capture_mode = GPU_CAPTURE_RELAXED};
    if (!device->attached)
        ISO_TRY(iso_gpu_status(device, offsetof(gpu_driver, attach), attach(device)));
    if (device->driver->context_id)
        ISO_TRY(check_not_reset(device));
    int code = device->driver->enter(device->id.index, device->context, &scope->saved);
    if (code)
        return iso_gpu_status(device, offsetof(gpu_driver, enter), code);
    code = device->driver->capture_mode(&scope->capture_mode);
    if (code)
        device->driver->leave(scope->saved);
    return iso_gpu_status(device, offsetof(gpu_driver, capture_mode), code);
}

void iso_gpu_leave(const gpu_scope *scope)
{
    int mode = scope->capture_mode;
    scope->device->driver->capture_mode(&mode);
    scope->device->driver->leave(scope->saved);
}

iso_status iso_gpu_finish(const gpu_scope *scope, size_t offset, int code)
{
    iso_gpu_leave(scope);
    return iso_gpu_status(scope->device, offset, code);
}
