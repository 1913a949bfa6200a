#include "gpu/launch.h"

#include "gpu/images.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *module, *name;
} kernels[KERNEL_COUNT] = {
#define X(module, name) {#module, #name},
    GPU_KERNELS(X)
#undef X
};

/* One for each kernel. `function` is set last, and then nothing changes. */
typedef struct gpu_loaded {
    void *module;
    uint32_t resident;
    void *_Atomic function;
} gpu_loaded;

static iso_status no_image(const gpu_device *device)
{
    return ISO_FAIL(ISO_ERR_UNAVAILABLE, "%s is %s, for which this libisobit has no kernels; %s",
                    iso_device_text(device->id).text, device->target,
                    device->id.kind == ISO_CUDA ? "it needs sm_80 or later"
                                                : "add it to the build option ISOBIT_AMD_TARGETS");
}

/* These run within the device's scope and lock. */

static iso_status load_module(const gpu_device *device, const gpu_loaded *all, const char *name,
                              void **module)
{
    for (int k = 0; k < KERNEL_COUNT; k++) {
        if (all[k].module && strcmp(kernels[k].module, name) == 0) {
            *module = all[k].module;
            return ISO_OK;
        }
    }
    for (const gpu_image *image = iso_gpu_images; image->module; image++) {
        if (image->kind != device->id.kind || strcmp(image->module, name) != 0 ||
            (image->kind == ISO_HIP && strcmp(image->target, device->target) != 0))
            continue;
        const int code = device->driver->module_load(module, image->data);
        if (code != GPU_NO_BINARY)
            return iso_gpu_status(device, offsetof(gpu_driver, module_load), code);
    }
    return no_image(device);
}

static iso_status load_kernel(gpu_device *device, gpu_kernel kernel)
{
    if (!device->loaded)
        device->loaded = calloc(KERNEL_COUNT, sizeof(gpu_loaded));
    if (!device->loaded)
        return ISO_FAIL(ISO_ERR_MEMORY, "out of memory for the table of kernels");
    gpu_loaded *entry = device->loaded + kernel;
    if (entry->function)
        return ISO_OK;
    void *module = NULL;
    ISO_TRY(load_module(device, device->loaded, kernels[kernel].module, &module));
    entry->module = module;
    void *function = NULL;
    int per_processor = 0;
    ISO_TRY(
        iso_gpu_status(device, offsetof(gpu_driver, module_function),
                       device->driver->module_function(&function, module, kernels[kernel].name)));
    ISO_TRY(iso_gpu_status(device, offsetof(gpu_driver, occupancy),
                           device->driver->occupancy(&per_processor, function, GPU_THREADS, 0)));
    entry->resident = (uint32_t)((per_processor ? per_processor : 1) * device->processors);
    entry->function = function;
    return ISO_OK;
}

iso_status iso_gpu_load(iso_stream *stream, gpu_kernel kernel, uint32_t *resident)
{
    gpu_device *device = iso_gpu_device(stream->device);
    if (!device->loaded || !device->loaded[kernel].function) {
        gpu_scope scope;
        ISO_TRY(iso_gpu_enter(&scope, device));
        pthread_mutex_lock(&device->lock);
        const iso_status status = load_kernel(device, kernel);
        pthread_mutex_unlock(&device->lock);
        iso_gpu_leave(&scope);
        ISO_TRY(status);
    }
    if (resident)
        *resident = device->loaded[kernel].resident;
    return ISO_OK;
}

iso_status iso_gpu_load_all(iso_stream *stream)
{
    for (int kernel = 0; kernel < KERNEL_COUNT; kernel++)
        ISO_TRY(iso_gpu_load(stream, (gpu_kernel)kernel, NULL));
    return ISO_OK;
}

iso_status iso_gpu_launch(iso_stream *stream, gpu_kernel kernel, uint32_t blocks, const void *args)
{
    ISO_TRY(iso_gpu_load(stream, kernel, NULL));
    gpu_device *device = iso_gpu_device(stream->device);
    void *arguments[] = {(void *)args};
    return GPU_CALL(device, launch, device->loaded[kernel].function, blocks, 1, 1, GPU_THREADS, 1,
                    1, 0, stream->native, arguments, NULL);
}
