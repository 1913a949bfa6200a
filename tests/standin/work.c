/* The stand-in's memory, modules and launches. Device memory is the heap, so a
 * sanitizer sees each stray access that a kernel makes. */
#include "fibers.h"
#include "queue.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ARGUMENT_BYTES = 4096 };

static int allocate(void **data, size_t bytes)
{
    const int code = bytes ? standin_check_unsafe_call() : INVALID_VALUE;
    if (code)
        return code;
    if (bytes > (size_t)1 << 30 || posix_memalign(data, 256, bytes))
        return OUT_OF_MEMORY;
    memset(*data, 0xcd, bytes); /* fresh memory is not zero */
    return 0;
}
EXPORT(allocate, cuMemAlloc_v2, hipMalloc);

static int allocate_pinned(void **data, size_t bytes, unsigned flags)
{
    return flags == 1 ? allocate(data, bytes) : INVALID_VALUE;
}
EXPORT(allocate_pinned, cuMemHostAlloc, hipHostMalloc);

static int release(void *data)
{
    free(data);
    return standin_check_unsafe_call();
}
EXPORT(release, cuMemFree_v2, hipFree);
EXPORT(release, cuMemFreeHost, hipHostFree);

typedef struct transfer {
    void *to;
    const void *from;
    size_t count;
    unsigned word;
} transfer;

static void run_copy(const void *data)
{
    const transfer *t = data;
    memcpy(t->to, t->from, t->count);
}

STANDIN_API int cuMemcpyAsync(void *to, const void *from, size_t bytes, void *stream)
{
    return standin_submit(stream, run_copy, &(transfer){to, from, bytes, 0}, sizeof(transfer));
}

STANDIN_API int hipMemcpyAsync(void *to, const void *from, size_t bytes, unsigned kind,
                               void *stream)
{
    return kind == 4 ? cuMemcpyAsync(to, from, bytes, stream) : INVALID_VALUE;
}

static void run_fill(const void *data)
{
    const transfer *t = data;
    for (size_t i = 0; i < t->count; i++)
        ((unsigned *)t->to)[i] = t->word;
}

static int fill(void *to, unsigned word, size_t count, void *stream)
{
    return standin_submit(stream, run_fill, &(transfer){to, NULL, count, word}, sizeof(transfer));
}
EXPORT(fill, cuMemsetD32Async, hipMemsetD32Async);

/* The image is only checked for its kind. What runs is the host build of the same source. */
static int load(void **module, const void *image, const char *magic)
{
    *module = (void *)image;
    return memcmp(image, magic, strlen(magic)) ? INVALID_IMAGE : standin_check_unsafe_call();
}

STANDIN_API int cuModuleLoadData(void **module, const void *image)
{
    return load(module, image, "\x50\xed\x55\xba");
}
STANDIN_API int hipModuleLoadData(void **module, const void *image)
{
    return load(module, image, "\177ELF\2\1\1\100");
}

static int get_function(void **function, const void *module, const char *name)
{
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
    *blocks = 2;
    return function && threads == STANDIN_THREADS && !shared ? 0 : INVALID_VALUE;
}
EXPORT(occupancy, cuOccupancyMaxActiveBlocksPerMultiprocessor,
       hipModuleOccupancyMaxActiveBlocksPerMultiprocessor);

typedef struct launch {
    const standin_kernel *kernel;
    uint32_t blocks;
    _Alignas(16) char args[MAX_ARGUMENT_BYTES];
} launch;

static void run_launch(const void *data)
{
    const launch *l = data;
    standin_launch(l->kernel, l->blocks, l->args);
}

static int launch_kernel(const standin_kernel *kernel, unsigned gx, unsigned gy, unsigned gz,
                         unsigned bx, unsigned by, unsigned bz, unsigned shared, void *stream,
                         void **arguments, void **extra)
{
    if (!gx || (uint64_t)gx * bx >> 32 || bx != STANDIN_THREADS || gy * gz * by * bz != 1 ||
        shared || extra || kernel->args_bytes > MAX_ARGUMENT_BYTES)
        return INVALID_VALUE;
    launch l = {kernel, gx, {0}};
    memcpy(l.args, arguments[0], kernel->args_bytes);
    return standin_submit(stream, run_launch, &l, sizeof l);
}
EXPORT(launch_kernel, cuLaunchKernel, hipModuleLaunchKernel);
