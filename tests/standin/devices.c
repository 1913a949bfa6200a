/* The stand-in's two devices, and how CUDA and HIP each make one current. */
#include "fibers.h"
#include "queue.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Thread_local int standin_current_device = NO_DEVICE;

static int check_device(int device)
{
    return device >= 0 && device < STANDIN_DEVICES ? 0 : INVALID_DEVICE;
}

static int device_count(int *count)
{
    MAY_FAIL("hipGetDeviceCount");
    *count = STANDIN_DEVICES;
    return 0;
}
EXPORT(device_count, cuDeviceGetCount, hipGetDeviceCount);

static int device_get(int *device, int index)
{
    MAY_FAIL("hipDeviceGet");
    *device = index;
    return check_device(index);
}
EXPORT(device_get, cuDeviceGet, hipDeviceGet);

static int device_name(char *name, int size, int device)
{
    MAY_FAIL("hipDeviceGetName");
    snprintf(name, (size_t)size, "stand-in");
    return check_device(device);
}
EXPORT(device_name, cuDeviceGetName, hipDeviceGetName);

static int device_memory(size_t *bytes, int device)
{
    MAY_FAIL("hipDeviceTotalMem");
    *bytes = (size_t)1 << 30;
    return check_device(device);
}
EXPORT(device_memory, cuDeviceTotalMem_v2, hipDeviceTotalMem);

STANDIN_API const char *hipGetErrorString(int code)
{
    return code == OUT_OF_MEMORY ? "out of memory" : "refused by the stand-in";
}

static const char *setting(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value ? value : otherwise;
}

/* The setting is one target for both devices, or two with a comma between. Gives the device's, and
 * whatever follows it. */
static const char *target_of(int device, const char *name, const char *otherwise)
{
    const char *targets = setting(name, otherwise);
    const char *comma = strchr(targets, ',');
    return device && comma ? comma + 1 : targets;
}

/* ---- HIP: a current device, at first 0 ---- */

static _Thread_local bool under_hip;

uint32_t standin_wave(void) { return !under_hip ? 1 : standin_current_device ? 32 : 64; }

STANDIN_API int hipRuntimeGetVersion(int *version)
{
    MAY_FAIL("hipRuntimeGetVersion");
    *version = (int)strtol(setting("STANDIN_HIP_VERSION", "60200000"), NULL, 10);
    return 0;
}

enum { CACHE_BYTES = 512 << 10 }; /* so little that it limits how far kernels prefetch */

STANDIN_API int hipDeviceGetAttribute(int *value, int attribute, int device)
{
    MAY_FAIL("hipDeviceGetAttribute");
    *value = attribute == 63 ? STANDIN_RESIDENT : attribute == 19 ? CACHE_BYTES : INT32_MAX;
    return attribute == 19 || attribute == 29 || attribute == 63 ? check_device(device)
                                                                 : INVALID_VALUE;
}

STANDIN_API int hipGetDevicePropertiesR0600(char *properties, int device)
{
    MAY_FAIL("hipGetDevicePropertiesR0600");
    memset(properties, 0, 1472);
    const char *target = target_of(device, "STANDIN_TARGET", "gfx942");
    snprintf(properties + 1160, 256, "%.*s:sramecc+:xnack-", (int)strcspn(target, ","), target);
    return check_device(device);
}

STANDIN_API int hipGetDevice(int *device)
{
    MAY_FAIL("hipGetDevice");
    under_hip = true;
    if (standin_current_device == NO_DEVICE)
        standin_current_device = 0;
    *device = standin_current_device;
    return 0;
}

STANDIN_API int hipSetDevice(int device)
{
    MAY_FAIL("hipSetDevice");
    standin_current_device = device;
    return check_device(device);
}

/* ---- CUDA: a stack of contexts, at first empty ---- */

static int contexts[STANDIN_DEVICES] = {0, 1};
static unsigned long long resets[STANDIN_DEVICES];
static bool destroyed[STANDIN_DEVICES];
static _Thread_local int pushed[8];
static _Thread_local size_t depth;

STANDIN_API int cuInit(unsigned flags) { return flags ? INVALID_VALUE : 0; }

STANDIN_API int cuDriverGetVersion(int *version)
{
    *version = (int)strtol(setting("STANDIN_CUDA_VERSION", "99000"), NULL, 10);
    return 0;
}

STANDIN_API int cuGetErrorString(int code, const char **text)
{
    *text = hipGetErrorString(code);
    return 0;
}

STANDIN_API int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    if (attribute == 5) { /* the blocks in a launch: so few that small tensors go past the limit */
        *value = 3;
        return check_device(device);
    }
    if (attribute == 38) {
        *value = CACHE_BYTES;
        return check_device(device);
    }
    const int sm = (int)strtol(target_of(device, "STANDIN_SM", "90"), NULL, 10);
    *value = attribute == 16 ? STANDIN_RESIDENT : attribute == 75 ? sm / 10 : sm % 10;
    return attribute == 16 || attribute == 75 || attribute == 76 ? check_device(device)
                                                                 : INVALID_VALUE;
}

STANDIN_API int cuDevicePrimaryCtxRetain(int **context, int device)
{
    *context = contexts + device;
    destroyed[device] = false;
    return check_device(device);
}

/* The context keeps its handle. It is back, with a new id, once it is retained again. */
STANDIN_API int cuDevicePrimaryCtxReset_v2(int device)
{
    standin_wait_for_all();
    resets[device]++;
    destroyed[device] = true;
    return 0;
}

STANDIN_API int cuCtxGetId(const int *context, unsigned long long *id)
{
    *id = resets[*context] * STANDIN_DEVICES + (unsigned)*context;
    return destroyed[*context] ? CONTEXT_DESTROYED : 0;
}

STANDIN_API int cuCtxGetCurrent(int **context)
{
    *context = standin_current_device == NO_DEVICE ? NULL : contexts + standin_current_device;
    return 0;
}

STANDIN_API int cuCtxPushCurrent_v2(const int *context)
{
    if (depth == sizeof pushed / sizeof *pushed)
        return INVALID_CONTEXT;
    pushed[depth++] = standin_current_device;
    standin_current_device = *context;
    return 0;
}

STANDIN_API int cuCtxPopCurrent_v2(int **context)
{
    if (!depth)
        return INVALID_CONTEXT;
    cuCtxGetCurrent(context);
    standin_current_device = pushed[--depth];
    return 0;
}
