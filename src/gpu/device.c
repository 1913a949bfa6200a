#include "gpu/device.h"

#include "gpu/images.h"

#include <stdio.h>
#include <string.h>

/* HIP keeps blocks * threads below 2^32. */
enum { MOST_BLOCKS = (1 << 24) - 1 };

static struct vendor {
    pthread_once_t once;
    int count;
    char why[ISO_MESSAGE_BYTES];
    gpu_device devices[GPU_MAX_DEVICES];
} cuda = {.once = PTHREAD_ONCE_INIT}, hip = {.once = PTHREAD_ONCE_INIT};

static bool has_images(iso_device_kind kind)
{
    const gpu_image *image = iso_gpu_images;
    while (image->module && image->kind != kind)
        image++;
    return image->module;
}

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
static void discover(struct vendor *vendor, iso_device_kind kind, const gpu_driver *driver)
{
    if (!driver)
        return;
    int count = 0;
    size_t call = offsetof(gpu_driver, count);
    int code = driver->count(&count);
    if (!code && !count)
        code = GPU_NO_DEVICE;
    if (count > GPU_MAX_DEVICES)
        count = GPU_MAX_DEVICES;
    for (int index = 0; !code && index < count; index++) {
        vendor->devices[index] =
            (gpu_device){.id = {kind, index}, .driver = driver, .lock = PTHREAD_MUTEX_INITIALIZER};
        code = identify(&vendor->devices[index], &call);
    }
    if (code)
        snprintf(vendor->why, sizeof vendor->why, "%s says \"%s\" (%d)", call_name(driver, call),
                 driver->error_text(code), code);
    else if (!has_images(kind))
        snprintf(vendor->why, sizeof vendor->why,
                 "this libisobit was built without its kernels; build it again with %s",
                 driver->compiler);
    else
        vendor->count = count;
}

static void discover_cuda(void) { discover(&cuda, ISO_CUDA, iso_cuda_driver(cuda.why)); }
static void discover_hip(void) { discover(&hip, ISO_HIP, iso_hip_driver(hip.why)); }

iso_status iso_gpu_count(iso_device_kind kind, int *count)
{
    struct vendor *vendor = kind == ISO_CUDA ? &cuda : &hip;
    pthread_once(&vendor->once, kind == ISO_CUDA ? discover_cuda : discover_hip);
    if (!vendor->count)
        return ISO_FAIL(ISO_ERR_UNAVAILABLE, "%s is unavailable: %s", iso_device_kind_name(kind),
                        vendor->why);
    *count = vendor->count;
    return ISO_OK;
}

gpu_device *iso_gpu_device(iso_device id)
{
    return &(id.kind == ISO_CUDA ? &cuda : &hip)->devices[id.index];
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
    const int code =
        device->attached ? 0 : device->driver->attach(device->handle, &device->context);
    device->attached = !code;
    pthread_mutex_unlock(&device->lock);
    return code;
}

iso_status iso_gpu_enter(gpu_scope *scope, gpu_device *device)
{
    *scope = (gpu_scope){.device = device, .capture_mode = GPU_CAPTURE_RELAXED};
    if (!device->attached)
        ISO_TRY(iso_gpu_status(device, offsetof(gpu_driver, attach), attach(device)));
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
