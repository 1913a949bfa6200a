#include "gpu/launch.h"

#include "gpu/cuda.h"
#include "gpu/images.h"
#include "gpu/support.h"

#include <stdlib.h>
#include <string.h>

typedef struct gpu_module {
    const char *name;
    void *handle;
    struct gpu_module *next;
} gpu_module;

/* Once it is in a kernel's list, it is read without a lock. */
typedef struct gpu_loaded {
    const gpu_device *device;
    void *function;
    uint32_t resident;
    bool may_start_early;
    struct gpu_loaded *next;
    atomic_uint resident_in_clusters[GPU_MOST_CLUSTER]; /* 0 until it is asked for */
} gpu_loaded;

static uint32_t threads_of(const gpu_kernel *kernel)
{
    return kernel->threads ? kernel->threads : GPU_THREADS;
}

/* AMD's kernels declare all of their shared memory. */
static uint32_t shared_bytes_of(const gpu_kernel *kernel, const gpu_device *device)
{
    return device->id.kind == ISO_CUDA ? kernel->shared_bytes : 0;
}

static gpu_loaded *find(gpu_kernel *kernel, const gpu_device *device)
{
    gpu_loaded *loaded = kernel->loaded;
    while (loaded && loaded->device != device)
        loaded = loaded->next;
    return loaded;
}

/* These run within the device's scope and lock. */

static iso_status load_image(const gpu_device *device, const char *name, void **module)
{
    const gpu_image *image = iso_gpu_images;
    while (image->module &&
           (image->kind != device->id.kind || strcmp(image->module, name) != 0 ||
            (image->kind == ISO_HIP && strcmp(image->target, device->target) != 0)))
        image++;
    const int code =
        image->module ? device->driver->module_load(module, image->data) : GPU_NO_BINARY;
    return iso_gpu_status(device, offsetof(gpu_driver, module_load), code);
}

static iso_status load_module(gpu_device *device, const char *name, void **handle)
{
    gpu_module *module = device->modules;
    while (module && strcmp(module->name, name) != 0)
        module = module->next;
    if (!module) {
        module = malloc(sizeof *module);
        if (!module)
            return ISO_FAIL(ISO_ERR_MEMORY, "out of memory for the table of kernels");
        *module = (gpu_module){name, NULL, device->modules};
        device->modules = module;
    }
    *handle = module->handle;
    if (!*handle)
        ISO_TRY(load_image(device, name, handle));
    module->handle = *handle;
    return ISO_OK;
}

static iso_status load_kernel(gpu_device *device, gpu_kernel *kernel)
{
    if (find(kernel, device))
        return ISO_OK;
    void *module = NULL;
    void *function = NULL;
    int per_processor = 0;
    ISO_TRY(load_module(device, kernel->module, &module));
    ISO_TRY(iso_gpu_status(device, offsetof(gpu_driver, module_function),
                           device->driver->module_function(&function, module, kernel->name)));
    if (kernel->has_large_clusters && iso_gpu_has_sm90(device))
        ISO_TRY(
            iso_gpu_status(device, offsetof(gpu_driver, function_attribute),
                           device->driver->function_attribute(function, CUDA_LARGE_CLUSTERS, 1)));
    if (shared_bytes_of(kernel, device))
        ISO_TRY(iso_gpu_status(device, offsetof(gpu_driver, function_attribute),
                               device->driver->function_attribute(
                                   function, CUDA_MOST_DYNAMIC_SHARED, (int)kernel->shared_bytes)));
    ISO_TRY(
        iso_gpu_status(device, offsetof(gpu_driver, occupancy),
                       device->driver->occupancy(&per_processor, function, (int)threads_of(kernel),
                                                 shared_bytes_of(kernel, device))));
    /* A cubin for sm_90 may come from sm_80's PTX, which has no instruction to wait with. */
    int ptx_target = 0;
    if (iso_gpu_has_sm90(device) && device->driver->version >= CUDA_FIRST_TO_CAPTURE_EARLY_STARTS)
        ISO_TRY(
            iso_gpu_status(device, offsetof(gpu_driver, ask_function),
                           device->driver->ask_function(&ptx_target, CUDA_PTX_TARGET, function)));
    gpu_loaded *loaded = malloc(sizeof *loaded);
    if (!loaded)
        return ISO_FAIL(ISO_ERR_MEMORY, "out of memory for the table of kernels");
    const int64_t resident = max_i64(per_processor, 1) * device->processors;
    *loaded = (gpu_loaded){.device = device,
                           .function = function,
                           .resident = (uint32_t)min_i64(resident, device->most_blocks),
                           .may_start_early = ptx_target >= 90,
                           .next = kernel->loaded};
    while (!atomic_compare_exchange_weak(&kernel->loaded, &loaded->next, loaded)) {
    }
    return ISO_OK;
}

iso_status iso_gpu_load(iso_stream *stream, gpu_kernel *kernel, uint32_t *resident)
{
    gpu_device *device = iso_gpu_device(stream->device);
    if (!find(kernel, device)) {
        gpu_scope scope;
        ISO_TRY(iso_gpu_enter(&scope, device));
        pthread_mutex_lock(&device->lock);
        const iso_status status = load_kernel(device, kernel);
        pthread_mutex_unlock(&device->lock);
        iso_gpu_leave(&scope);
        ISO_TRY(status);
    }
    if (resident)
        *resident = find(kernel, device)->resident;
    return ISO_OK;
}

uint32_t iso_gpu_grid(const iso_stream *stream, int64_t count, int64_t piece)
{
    return gpu_blocks(count, piece, iso_gpu_device(stream->device)->most_blocks);
}

iso_status iso_gpu_launch_sized(iso_stream *stream, gpu_kernel *kernel, uint32_t blocks,
                                uint32_t threads, uint32_t shared_bytes, const void *args)
{
    ISO_TRY(iso_gpu_load(stream, kernel, NULL));
    gpu_device *device = iso_gpu_device(stream->device);
    /* Many blocks would crowd onto the multiprocessors that the last kernel left idle. */
    if (kernel->waits && find(kernel, device)->may_start_early &&
        blocks <= (uint32_t)device->processors / 2)
        return iso_gpu_launch_clusters(
            stream, kernel, (gpu_cluster_launch){blocks, 1, shared_bytes, threads, .early = true},
            args);
    void *arguments[] = {(void *)args};
    return GPU_CALL(device, launch, find(kernel, device)->function, blocks, 1, 1, threads, 1, 1,
                    shared_bytes, stream->native, arguments, NULL);
}

iso_status iso_gpu_launch(iso_stream *stream, gpu_kernel *kernel, uint32_t blocks, const void *args)
{
    return iso_gpu_launch_sized(stream, kernel, blocks, threads_of(kernel),
                                shared_bytes_of(kernel, iso_gpu_device(stream->device)), args);
}

iso_status iso_gpu_launch_all(iso_stream *stream, gpu_kernel *kernel, int64_t blocks,
                              const void *args, int64_t *first)
{
    for (*first = 0; *first < blocks;) {
        const uint32_t grid = iso_gpu_grid(stream, blocks - *first, 1);
        ISO_TRY(iso_gpu_launch(stream, kernel, grid, args));
        *first += grid;
    }
    return ISO_OK;
}

iso_status iso_gpu_launch_clusters(iso_stream *stream, gpu_kernel *kernel, gpu_cluster_launch shape,
                                   const void *args)
{
    ISO_TRY(iso_gpu_load(stream, kernel, NULL));
    gpu_device *device = iso_gpu_device(stream->device);
    const bool early = shape.early && find(kernel, device)->may_start_early;
    const cuda_attribute attributes[] = {{CUDA_START_EARLY, {early}},
                                         {CUDA_CLUSTER, {shape.cluster, 1, 1}}};
    const cuda_launch launch = {
        {shape.blocks, 1, 1}, {shape.threads ? shape.threads : threads_of(kernel), 1, 1},
        shape.shared_bytes,   stream->native,
        attributes,           shape.cluster > 1 ? 2 : 1};
    void *arguments[] = {(void *)args};
    return GPU_CALL(device, launch_with, &launch, find(kernel, device)->function, arguments, NULL);
}

iso_status iso_gpu_load_clusters(iso_stream *stream, gpu_kernel *kernel, uint32_t cluster,
                                 uint32_t *resident)
{
    ISO_TRY(iso_gpu_load(stream, kernel, resident));
    if (cluster == 1)
        return ISO_OK;
    gpu_device *device = iso_gpu_device(stream->device);
    gpu_loaded *loaded = find(kernel, device);
    atomic_uint *known = &loaded->resident_in_clusters[cluster - 1];
    if (!*known) {
        const cuda_attribute attribute = {CUDA_CLUSTER, {cluster, 1, 1}};
        const cuda_launch launch = {
            {cluster, 1, 1}, {threads_of(kernel), 1, 1}, kernel->shared_bytes, NULL, &attribute, 1};
        int clusters = 0;
        ISO_TRY(GPU_CALL(device, cluster_occupancy, &clusters, loaded->function, &launch));
        *known = (uint32_t)max_i64(clusters, 1) * cluster;
    }
    *resident = *known;
    return ISO_OK;
}
