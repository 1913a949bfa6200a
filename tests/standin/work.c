/* The stand-in's modules and launches. */
#include "fibers.h"
#include "queue.h"

#include "gpu/probe_args.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

enum { MAX_ARGUMENT_BYTES = 4096, MAX_SHARED_BYTES = 99 << 10 /* as on sm_86 */ };

/* The image is only checked for its kind. What runs is the host build of the same source. */
static int load(void **module, const void *image, const char *magic)
{
    if (memcmp(image, magic, strlen(magic)) != 0)
        return INVALID_IMAGE;
    *module = (void *)image;
    return standin_check_unsafe_call();
}

STANDIN_API int cuModuleLoadData(void **module, const void *image)
{
    return load(module, image, "\x50\xed\x55\xba");
}
STANDIN_API int hipModuleLoadData(void **module, const void *image)
{
    MAY_FAIL("hipModuleLoadData");
    return load(module, image, "\177ELF\2\1\1\100");
}

static int get_function(void **function, const void *module, const char *name)
{
    MAY_FAIL("hipModuleGetFunction");
    char symbol[128];
    snprintf(symbol, sizeof symbol, "standin_%s", name);
    Dl_info self;
    dladdr((const void *)standin_launch, &self);
    *function = dlsym(dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD), symbol);
    return module && *function ? 0 : NOT_FOUND;
}
EXPORT(get_function, cuModuleGetFunction, hipModuleGetFunction);

/* Claims more than STANDIN_RESIDENT in all, as a busy card would: some blocks start late. */
static int occupancy(int *blocks, const void *function, int threads, size_t shared)
{
    MAY_FAIL("hipModuleOccupancyMaxActiveBlocksPerMultiprocessor");
    *blocks = 2;
    return function && threads == STANDIN_THREADS && shared <= MAX_SHARED_BYTES ? 0 : INVALID_VALUE;
}
EXPORT(occupancy, cuOccupancyMaxActiveBlocksPerMultiprocessor,
       hipModuleOccupancyMaxActiveBlocksPerMultiprocessor);

/* Only the target of a kernel's PTX is ever asked for. With this one, no kernel starts early. */
STANDIN_API int cuFuncGetAttribute(int *value, int attribute, const void *function)
{
    *value = 80;
    return function && attribute == 5 ? 0 : INVALID_VALUE;
}

/* Only the limit of dynamic shared memory is ever set, and that of large clusters. */
STANDIN_API int cuFuncSetAttribute(const void *function, int attribute, int value)
{
    return function && (attribute == 8 || attribute == 14) && value <= MAX_SHARED_BYTES
               ? 0
               : INVALID_VALUE;
}

typedef struct launch {
    const standin_kernel *kernel;
    standin_shape shape;
    _Alignas(16) char args[MAX_ARGUMENT_BYTES];
} launch;

static void run_launch(const void *data)
{
    const launch *l = data;
    standin_launch(l->kernel, l->shape, l->args);
}

static int launch_kernel(const standin_kernel *kernel, unsigned gx, unsigned gy, unsigned gz,
                         unsigned bx, unsigned by, unsigned bz, unsigned shared, void *stream,
                         void **arguments, void **extra)
{
    MAY_FAIL("hipModuleLaunchKernel");
    if (!gx || (uint64_t)gx * bx >> 32 || !bx || bx % 32 || bx > STANDIN_THREADS ||
        gy * gz * by * bz != 1 || shared > MAX_SHARED_BYTES || extra ||
        kernel->args_bytes > MAX_ARGUMENT_BYTES)
        return INVALID_VALUE;
    launch l = {kernel, {gx, bx, shared, standin_wave()}, {0}};
    memcpy(l.args, arguments[0], kernel->args_bytes);
    return standin_submit(stream, run_launch, &l, offsetof(launch, args) + kernel->args_bytes);
}
EXPORT(launch_kernel, cuLaunchKernel, hipModuleLaunchKernel);

/* The stand-in has no tensor cores. It fails the probe, so the calls after that are never made. */
static void fail_probe(const void *args) { *((const gpu_probe_args *)args)->failed = 1; }
STANDIN_API const standin_kernel standin_probe = {fail_probe, sizeof(gpu_probe_args)};

static int unreached(void) { return INVALID_VALUE; }
STANDIN_API int cuLaunchKernelEx(void) { return unreached(); }
EXPORT(unreached, cuOccupancyMaxActiveClusters, cuTensorMapEncodeTiled);
