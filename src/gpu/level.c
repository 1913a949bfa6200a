#include "gpu/level.h"

#include "gpu/probe_args.h"
#include "gpu/support.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { FIRST_SM_TO_PROBE = 90, PROBE_BLOCKS = 128 };

static const char *const names[] = {
    [GPU_PORTABLE] = "portable", [GPU_MMA] = "mma", [GPU_SM90] = "sm90"};

static iso_status read_setting(gpu_level *most)
{
    const char *setting = getenv("ISOBIT_GPU");
    for (*most = GPU_SM90; *most >= GPU_PORTABLE; --*most)
        if (!setting || !*setting || strcasecmp(setting, names[*most]) == 0)
            return ISO_OK;
    return ISO_FAIL(ISO_ERR_UNAVAILABLE, "ISOBIT_GPU is \"%.32s\"; it takes portable, mma or sm90",
                    setting);
}

static iso_status run_probe(iso_stream *stream, const gpu_probe_args *args)
{
    static gpu_kernel kernel = {.module = "probe_mma", .name = "probe"};
    ISO_TRY(iso_gpu_launch(stream, &kernel, PROBE_BLOCKS, args));
    return GPU_CALL(iso_gpu_device(stream->device), stream_synchronize, stream->native);
}

/* The answer's memory is kept, because to free it would wait for all of the card's work. */
static iso_status probe(gpu_device *device, bool *passed)
{
    if (!device->probe_failed)
        ISO_TRY(GPU_CALL(device, allocate_pinned, (void **)&device->probe_failed, sizeof(uint32_t),
                         GPU_PINNED_PORTABLE));
    *device->probe_failed = 0;
    iso_stream stream = {.device = device->id};
    ISO_TRY(GPU_CALL(device, stream_create, &stream.native, GPU_STREAM_NON_BLOCKING));
    const iso_status status = run_probe(&stream, &(gpu_probe_args){device->probe_failed});
    ISO_TRY(GPU_CALL(device, stream_destroy, stream.native));
    *passed = !*device->probe_failed;
    return status;
}

static iso_status find_level(gpu_device *device)
{
    gpu_level most = GPU_PORTABLE;
    ISO_TRY(read_setting(&most));
    bool passed = false;
    if (most > GPU_PORTABLE && device->id.kind == ISO_CUDA &&
        iso_gpu_sm(device) >= FIRST_SM_TO_PROBE)
        ISO_TRY(probe(device, &passed));
    device->level = (int)(!passed ? GPU_PORTABLE : iso_gpu_has_sm90(device) ? most : GPU_MMA);
    return ISO_OK;
}

iso_status iso_gpu_level(iso_device id, gpu_level *level)
{
    static iso_lock lock = {.mutex = PTHREAD_MUTEX_INITIALIZER};
    gpu_device *device = iso_gpu_device(id);
    if (!device->level) {
        iso_lock_take(&lock);
        const iso_status status = device->level ? ISO_OK : find_level(device);
        iso_lock_give(&lock);
        ISO_TRY(status);
    }
    *level = (gpu_level)device->level;
    return ISO_OK;
}

gpu_level iso_gpu_level_of(const gpu_kernel *kernel)
{
    const char *end = strrchr(kernel->module, '_');
    gpu_level level = GPU_SM90;
    while (level > GPU_PORTABLE && !(end && strcmp(end + 1, names[level]) == 0))
        level--;
    return level;
}

iso_status iso_gpu_load_all(iso_stream *stream, gpu_kernel *const *list)
{
    gpu_level level = GPU_PORTABLE;
    ISO_TRY(iso_gpu_level(stream->device, &level));
    for (gpu_kernel *const *kernel = list; *kernel; kernel++)
        if (iso_gpu_level_of(*kernel) <= level &&
            (stream->device.kind == ISO_CUDA || !strstr((*kernel)->module, "_nvidia")))
            ISO_TRY(iso_gpu_load(stream, *kernel, NULL));
    return ISO_OK;
}
