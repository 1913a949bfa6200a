/* The stand-in's memory. It is the heap, so a sanitizer sees each stray access that a kernel
 * makes. */
#include "fibers.h"
#include "queue.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct block {
    struct block *next;
    void *data;
    size_t bytes;
    int device;
} block;

static block *blocks;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int allocate_on(int device, void **data, size_t bytes)
{
    const int code = bytes ? standin_check_unsafe_call() : INVALID_VALUE;
    if (code)
        return code;
    if (bytes > (size_t)1 << 30 || posix_memalign(data, 256, bytes))
        return OUT_OF_MEMORY;
    memset(*data, 0xcd, bytes); /* fresh memory is not zero */
    block *b = standin_new(sizeof *b);
    pthread_mutex_lock(&lock);
    *b = (block){blocks, *data, bytes, device};
    blocks = b;
    pthread_mutex_unlock(&lock);
    return 0;
}

int standin_allocate(void **data, size_t bytes)
{
    return allocate_on(standin_current_device, data, bytes);
}

void standin_release(void *data)
{
    standin_wait_for_all();
    pthread_mutex_lock(&lock);
    block **at = &blocks;
    while ((*at)->data != data)
        at = &(*at)->next;
    block *b = *at;
    *at = b->next;
    pthread_mutex_unlock(&lock);
    free(data);
    standin_delete(b);
}

int standin_owner(const void *address)
{
    pthread_mutex_lock(&lock);
    const block *b = blocks;
    while (b && (uintptr_t)address - (uintptr_t)b->data >= b->bytes)
        b = b->next;
    const int device = b ? b->device : NO_DEVICE;
    pthread_mutex_unlock(&lock);
    return device;
}

static int allocate(void **data, size_t bytes)
{
    MAY_FAIL("hipMalloc");
    return standin_allocate(data, bytes);
}
EXPORT(allocate, cuMemAlloc_v2, hipMalloc);

static int allocate_pinned(void **data, size_t bytes, unsigned flags)
{
    MAY_FAIL("hipHostMalloc");
    return flags == 1 ? allocate_on(NO_DEVICE, data, bytes) : INVALID_VALUE;
}
EXPORT(allocate_pinned, cuMemHostAlloc, hipHostMalloc);

static int release(void *data)
{
    const bool pinned = standin_owner(data) == NO_DEVICE;
    standin_release(data);
    MAY_FAIL(pinned ? "hipHostFree" : "hipFree");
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
    MAY_FAIL("hipMemcpyAsync");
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
    MAY_FAIL("hipMemsetD32Async");
    return standin_submit(stream, run_fill, &(transfer){to, NULL, count, word}, sizeof(transfer));
}
EXPORT(fill, cuMemsetD32Async, hipMemsetD32Async);
