#include "gpu/support.h"

#include "gpu/images.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OLDEST_SM = 80, CUDA_MAJOR = 1000, CUDA_MINOR = 10 };

__attribute__((format(printf, 3, 4))) static bool
refuse(const gpu_device *device, char why[GPU_REASON_BYTES], const char *format, ...)
{
    const int used = snprintf(why, GPU_REASON_BYTES, "%.15s is %s, ",
                              iso_device_text(device->id).text, device->target);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why + used, GPU_REASON_BYTES - (size_t)used, format, arguments);
    va_end(arguments);
    return false;
}

#define NO_KERNELS "for which this libisobit has no kernels; "

/* A null `target` matches any. */
static bool has_image(iso_device_kind kind, const char *target)
{
    for (const gpu_image *image = iso_gpu_images; image->module; image++)
        if (image->kind == kind && (!target || strcmp(image->target, target) == 0))
            return true;
    return false;
}

int iso_gpu_sm(const gpu_device *device)
{
    return (int)strtol(device->target + strlen("sm_"), NULL, 10);
}

/* A cubin runs on its own card, and on later ones of the same major version. */
static bool has_cubin(int sm)
{
    for (const int *cubin = iso_cuda_build.cubins; *cubin; cubin++)
        if (*cubin / 10 == sm / 10 && *cubin <= sm)
            return true;
    return false;
}

/* A cubin needs a driver of nvcc's major version. PTX needs one that is as new as nvcc. */
static bool supports_nvidia(const gpu_device *device, char why[GPU_REASON_BYTES])
{
    const int sm = iso_gpu_sm(device);
    if (sm < OLDEST_SM)
        return refuse(device, why, NO_KERNELS "it needs sm_%d or later", OLDEST_SM);
    if (!has_image(ISO_CUDA, NULL))
        return refuse(device, why, NO_KERNELS "build it again with nvcc");
    const int nvcc = iso_cuda_build.nvcc_version;
    const int needed = has_cubin(sm) ? nvcc / CUDA_MAJOR * CUDA_MAJOR : nvcc;
    const int found = device->driver->version;
    if (found >= needed)
        return true;
    return refuse(device, why,
                  "whose kernels need a driver for CUDA %d.%d%s, but this one is for CUDA %d.%d; "
                  "update the driver, or build libisobit again with an nvcc that is no newer",
                  needed / CUDA_MAJOR, needed % CUDA_MAJOR / CUDA_MINOR,
                  needed == 13 * CUDA_MAJOR ? " (580 or later)" : "", found / CUDA_MAJOR,
                  found % CUDA_MAJOR / CUDA_MINOR);
}

bool iso_gpu_has_sm90(const gpu_device *device)
{
    return iso_gpu_sm(device) == 90 && has_cubin(90);
}

bool iso_gpu_is_supported(const gpu_device *device, char why[GPU_REASON_BYTES])
{
    if (device->id.kind == ISO_CUDA)
        return supports_nvidia(device, why);
    return has_image(ISO_HIP, device->target) ||
           refuse(device, why, NO_KERNELS "add it to the build option ISOBIT_AMD_TARGETS%s",
                  has_image(ISO_HIP, NULL) ? "" : ", and build with clang 19 or later and lld");
}
