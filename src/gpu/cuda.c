/* NVIDIA's driver API. Work runs in each device's primary context, which the
 * runtime API and the frameworks share. */
#include "gpu/driver.h"

#include <stdio.h>

enum {
    MAX_GRID_X = 5,
    PROCESSORS = 16,
    L2_BYTES = 38,
    CAPABILITY_MAJOR = 75,
    CAPABILITY_MINOR = 76
};

static struct table {
    gpu_driver driver; /* first, so that its offsets are the table's */
    int (*init)(unsigned flags);
    int (*version)(int *version);
    int (*device_count)(int *count);
    int (*context_get)(void **context);
    int (*context_push)(void *context);
    int (*context_pop)(void **context);
    int (*primary_retain)(void **context, int handle);
    int (*error_string)(int code, const char **text);
} cuda;

static const iso_symbol symbols[] = {
    {"cuMemcpyAsync", offsetof(gpu_driver, transfer)},
    {"cuCtxGetId", offsetof(gpu_driver, context_id)},
    {"cuFuncSetAttribute", offsetof(gpu_driver, function_attribute)},
    {"cuFuncGetAttribute", offsetof(gpu_driver, ask_function)},
    {"cuLaunchKernelEx", offsetof(gpu_driver, launch_with)},
    {"cuOccupancyMaxActiveClusters", offsetof(gpu_driver, cluster_occupancy)},
    {"cuTensorMapEncodeTiled", offsetof(gpu_driver, encode_map)},
    {"cuDriverGetVersion", offsetof(struct table, version)},
    {"cuInit", offsetof(struct table, init)},
    {"cuDeviceGetCount", offsetof(struct table, device_count)},
    {"cuCtxGetCurrent", offsetof(struct table, context_get)},
    {"cuCtxPushCurrent_v2", offsetof(struct table, context_push)},
    {"cuCtxPopCurrent_v2", offsetof(struct table, context_pop)},
    {"cuDevicePrimaryCtxRetain", offsetof(struct table, primary_retain)},
    {"cuGetErrorString", offsetof(struct table, error_string)},
#define X(field, cuda, hip, parameters) {#cuda, offsetof(gpu_driver, field)},
    GPU_CALLS(X)
#undef X
};

static const iso_symbol adapters[] = {
    {"cuInit or cuDeviceGetCount", offsetof(gpu_driver, count)},
    {"cuDeviceGetAttribute", offsetof(gpu_driver, target)},
    {"cuDevicePrimaryCtxRetain", offsetof(gpu_driver, attach)},
    {"cuCtxGetCurrent or cuCtxPushCurrent", offsetof(gpu_driver, enter)},
    {NULL, 0}};

static const char *const files[] = {"libcuda.so.1", NULL};

static const iso_library library = {"ISOBIT_CUDA_DRIVER", files,
                                    "install the NVIDIA driver for CUDA 12 or later", symbols,
                                    ISO_COUNT(symbols)};

static int count(int *result)
{
    const int code = cuda.init(0);
    return code ? code : cuda.device_count(result);
}

static int target(int handle, char name[GPU_TARGET_BYTES])
{
    int major = 0;
    int minor = 0;
    int code = cuda.driver.device_attribute(&major, CAPABILITY_MAJOR, handle);
    if (!code)
        code = cuda.driver.device_attribute(&minor, CAPABILITY_MINOR, handle);
    snprintf(name, GPU_TARGET_BYTES, "sm_%d%d", major, minor);
    return code;
}

static int attach(int handle, void **context) { return cuda.primary_retain(context, handle); }

static int enter(int index, void *context, int *pushed)
{
    (void)index;
    void *current = NULL;
    const int code = cuda.context_get(&current);
    *pushed = current != context;
    return code || !*pushed ? code : cuda.context_push(context);
}

static void leave(int pushed)
{
    void *popped = NULL;
    if (pushed)
        cuda.context_pop(&popped);
}

static const char *error_text(int code)
{
    const char *text = NULL;
    return cuda.error_string(code, &text) ? "unknown error" : text;
}

const gpu_driver *iso_cuda_driver(char why[ISO_MESSAGE_BYTES])
{
    cuda.driver = (gpu_driver){.library = &library,
                               .adapters = adapters,
                               .processors_attribute = PROCESSORS,
                               .cache_attribute = L2_BYTES,
                               .grid_attribute = MAX_GRID_X,
                               .count = count,
                               .target = target,
                               .attach = attach,
                               .enter = enter,
                               .leave = leave,
                               .error_text = error_text};
    if (!iso_library_open(&library, &cuda, why))
        return NULL;
    cuda.version(&cuda.driver.version); /* it fails only for a null pointer */
    return &cuda.driver;
}
