/* AMD's HIP runtime, from ROCm 6 on. */
#include "gpu/driver.h"

#include <stdio.h>
#include <string.h>

enum { PROCESSORS = 63, COPY_BY_ADDRESS = 4, NO_SWITCH = -1 };

/* hipDeviceProp_t as of ROCm 6, with the one field that is read. */
typedef struct properties {
    _Alignas(8) char before[1160];
    char architecture[256];
    char after[56];
} properties;

static struct table {
    gpu_driver driver; /* first, so that its offsets are the table's */
    int (*get_device)(int *index);
    int (*set_device)(int index);
    int (*get_properties)(properties *result, int index);
    int (*copy)(void *to, const void *from, size_t bytes, unsigned kind, void *stream);
} hip;

/* hipInit's answer to a missing card varies between versions; the count's does not. */
static const iso_symbol symbols[] = {
    {"hipMemcpyAsync", offsetof(struct table, copy)},
    {"hipGetDeviceCount", offsetof(gpu_driver, count)},
    {"hipGetErrorString", offsetof(gpu_driver, error_text)},
    {"hipGetDevice", offsetof(struct table, get_device)},
    {"hipSetDevice", offsetof(struct table, set_device)},
    {"hipGetDevicePropertiesR0600", offsetof(struct table, get_properties)},
#define X(field, cuda, hip, parameters) {#hip, offsetof(gpu_driver, field)},
    GPU_CALLS(X)
#undef X
};

static const char *const files[] = {"libamdhip64.so.7", "libamdhip64.so.6", NULL};

static const iso_library library = {"ISOBIT_HIP_DRIVER", files, "install ROCm 6 or later", symbols,
                                    ISO_COUNT(symbols)};

/* The name goes on with features, as in "gfx942:sramecc+:xnack-". */
static int target(int handle, char name[GPU_TARGET_BYTES])
{
    properties found = {0};
    const int code = hip.get_properties(&found, handle);
    snprintf(name, GPU_TARGET_BYTES, "%.*s", (int)strcspn(found.architecture, ":"),
             found.architecture);
    return code;
}

static int attach(int handle, void **context)
{
    (void)handle;
    *context = NULL;
    return 0;
}

static int enter(int index, void *context, int *previous)
{
    (void)context;
    const int code = hip.get_device(previous);
    if (code || *previous != index)
        return code ? code : hip.set_device(index);
    *previous = NO_SWITCH;
    return 0;
}

static void leave(int previous)
{
    if (previous != NO_SWITCH)
        hip.set_device(previous);
}

static int transfer(void *to, const void *from, size_t bytes, void *stream)
{
    return hip.copy(to, from, bytes, COPY_BY_ADDRESS, stream);
}

const gpu_driver *iso_hip_driver(char why[ISO_MESSAGE_BYTES])
{
    hip.driver = (gpu_driver){.library = &library,
                              .compiler = "clang 19 or later, with lld",
                              .processors_attribute = PROCESSORS,
                              .target = target,
                              .attach = attach,
                              .enter = enter,
                              .leave = leave,
                              .transfer = transfer};
    return iso_library_open(&library, &hip, why) ? &hip.driver : NULL;
}
