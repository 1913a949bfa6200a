/* AMD's HIP runtime. */
#include "gpu/hip.h"

#include <stdio.h>
#include <string.h>

/* In ROCm 6.1, a graph's instance does not keep the graph's user objects, and so its scratch.
 * In 6.0, rocBLAS reads scalars without waiting for a non-blocking stream. */
enum { LEAST_VERSION = 60200000, MAJOR = 10000000, MINOR = 100000 };

enum { NO_SWITCH = -1 };

static struct table {
    gpu_driver driver; /* first, so that its offsets are the table's */
#define X(field, name, result, parameters)                                                         \
    result(*field) parameters; // NOLINT(bugprone-macro-parentheses)
    HIP_CALLS(X)
#undef X
} hip;

#define OWN(field, name, result, parameters) {#name, offsetof(struct table, field)},
#define SHARED(field, cuda, hip, parameters) {#hip, offsetof(gpu_driver, field)},
static const iso_symbol symbols[] = {HIP_CALLS(OWN) GPU_CALLS(SHARED)};

static const iso_symbol adapters[] = {{"hipGetDeviceCount", offsetof(gpu_driver, count)},
                                      {"hipGetDevicePropertiesR0600", offsetof(gpu_driver, target)},
                                      {"hipGetDevice or hipSetDevice", offsetof(gpu_driver, enter)},
                                      {"hipMemcpyAsync", offsetof(gpu_driver, transfer)},
                                      {NULL, 0}};

/* PyTorch's wheels load their copy by the last name. */
static const char *const files[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so", NULL};

static const iso_library library = {"ISOBIT_HIP_DRIVER", files, "install ROCm 6.2 or later",
                                    symbols, ISO_COUNT(symbols)};

/* The name goes on with features, as in "gfx942:sramecc+:xnack-". */
static int target(int handle, char name[GPU_TARGET_BYTES])
{
    hip_properties found = {0};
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
    return hip.copy(to, from, bytes, HIP_COPY_BY_ADDRESS, stream);
}

/* ROCm 7 keeps a thread's last failure until it is taken, and PyTorch would take it for its own. */
static const char *error_text(int code)
{
    hip.take_error();
    return hip.error_string(code);
}

const gpu_driver *iso_hip_driver(char why[ISO_MESSAGE_BYTES])
{
    hip.driver = (gpu_driver){.library = &library,
                              .adapters = adapters,
                              .processors_attribute = HIP_PROCESSORS,
                              .cache_attribute = HIP_L2_BYTES,
                              .grid_attribute = HIP_MAX_GRID_X,
                              .target = target,
                              .attach = attach,
                              .enter = enter,
                              .leave = leave,
                              .transfer = transfer,
                              .error_text = error_text};
    if (!iso_library_open(&library, &hip, why))
        return NULL;
    hip.driver.count = hip.count;
    const int code = hip.version(&hip.driver.version);
    const int version = hip.driver.version;
    if (code)
        snprintf(why, ISO_MESSAGE_BYTES, "hipRuntimeGetVersion says \"%s\" (%d)", error_text(code),
                 code);
    else if (version < LEAST_VERSION)
        snprintf(why, ISO_MESSAGE_BYTES, "this is HIP %d.%d; %s", version / MAJOR,
                 version % MAJOR / MINOR, library.remedy);
    else
        return &hip.driver;
    return NULL;
}
