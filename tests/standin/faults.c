#include "fibers.h"
#include "queue.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static struct {
    const char *name;
    int left, code;
} planned;

static atomic_int live;
static _Thread_local int last_error;

STANDIN_API void standin_fail(const char *name, int nth, int code)
{
    planned.name = name;
    planned.left = nth;
    planned.code = code;
}

STANDIN_API bool standin_has_failed(void) { return planned.name && !planned.left; }

int standin_fault(const char *name)
{
    if (!planned.left || strcmp(name, planned.name) != 0 || --planned.left)
        return 0;
    standin_wait_for_all(); /* a real driver is done with unpinned memory when a copy returns */
    if (name[0] == 'h')
        last_error = planned.code;
    return planned.code;
}

STANDIN_API int hipGetLastError(void)
{
    const int code = last_error;
    last_error = 0;
    return code;
}

STANDIN_API int standin_live(void) { return live; }

void *standin_new(size_t bytes)
{
    live++;
    return calloc(1, bytes);
}

void standin_delete(void *object)
{
    live--;
    free(object);
}
