#include <isobit/matmul.h>

#include "gpu/level.h"

iso_status iso_tensor_core_method(iso_device device, const char **name)
{
    static const char *const names[] = {
        [GPU_PORTABLE] = "emulation", [GPU_MMA] = "mma.sync", [GPU_SM90] = "wgmma"};
    iso_begin(__func__);
    ISO_REQUIRE(name);
    const iso_backend *backend = NULL;
    ISO_TRY(iso_backend_for(device, &backend));
    gpu_level level = GPU_PORTABLE;
    if (device.kind != ISO_CPU)
        ISO_TRY(iso_gpu_level(device, &level));
    *name = names[level];
    return ISO_OK;
}
