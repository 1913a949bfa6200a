/* The stand-in's stream capture, graphs and their user objects. */
#include "queue.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { RELAXED = 2 };

typedef struct object {
    struct object *next;
    void (*destroy)(void *);
    void *data;
} object;

static atomic_int captures;
static _Thread_local int thread_mode;

int standin_check_unsafe_call(void)
{
    return captures && thread_mode != RELAXED ? CAPTURE_UNSUPPORTED : standin_check_stream(NULL);
}

bool standin_any_capture(void) { return captures; }

static int exchange_mode(int *mode)
{
    MAY_FAIL("hipThreadExchangeStreamCaptureMode");
    const int previous = thread_mode;
    thread_mode = *mode;
    *mode = previous;
    return 0;
}
EXPORT(exchange_mode, cuThreadExchangeStreamCaptureMode, hipThreadExchangeStreamCaptureMode);

static int begin_capture(void *handle, int mode)
{
    standin_stream *s = standin_stream_of(handle);
    s->capture = calloc(1, sizeof *s->capture);
    *s->capture = (graph){.end = &s->capture->first, .references = 1};
    captures++;
    return mode ? INVALID_VALUE : 0;
}
EXPORT(begin_capture, cuStreamBeginCapture_v2, hipStreamBeginCapture);

static int capture_info(void *handle, int *status, const void *id, graph **g, const void *nodes,
                        const void *count)
{
    MAY_FAIL("hipStreamGetCaptureInfo_v2");
    const standin_stream *s = standin_stream_of(handle);
    *status = s && s->capture;
    if (*status)
        *g = s->capture;
    return id || nodes || count ? INVALID_VALUE : standin_check_stream(s);
}
EXPORT(capture_info, cuStreamGetCaptureInfo_v2, hipStreamGetCaptureInfo_v2);

static int end_capture(void *handle, graph **result)
{
    standin_stream *s = standin_stream_of(handle);
    *result = s->capture;
    s->capture = NULL;
    captures--;
    return 0;
}
EXPORT(end_capture, cuStreamEndCapture, hipStreamEndCapture);

static int instantiate(graph **result, graph *g, unsigned long long flags)
{
    g->references++;
    *result = g;
    return flags ? INVALID_VALUE : 0;
}
EXPORT(instantiate, cuGraphInstantiateWithFlags, hipGraphInstantiateWithFlags);

static int graph_launch(const graph *g, standin_stream *s)
{
    const int current = standin_current_device;
    standin_current_device = s->device; /* the stream decides */
    int code = s->capture ? CAPTURE_UNSUPPORTED : 0;
    for (const node *n = g->first; n && !code; n = n->next)
        code = standin_submit(s, n->work, n->data, n->bytes);
    standin_current_device = current;
    return code;
}
EXPORT(graph_launch, cuGraphLaunch, hipGraphLaunch);

static int object_create(object **result, void *data, void (*callback)(void *), unsigned count,
                         unsigned flags)
{
    MAY_FAIL("hipUserObjectCreate");
    if (count != 1 || flags != 1)
        return INVALID_VALUE;
    *result = standin_new(sizeof **result);
    **result = (object){NULL, callback, data};
    return 0;
}
EXPORT(object_create, cuUserObjectCreate, hipUserObjectCreate);

static int object_release(object *o, unsigned count)
{
    o->destroy(o->data);
    standin_delete(o);
    return count == 1 ? 0 : INVALID_VALUE;
}
EXPORT(object_release, cuUserObjectRelease, hipUserObjectRelease);

static int graph_retain(graph *g, object *o, unsigned count, unsigned flags)
{
    MAY_FAIL("hipGraphRetainUserObject");
    o->next = g->objects;
    g->objects = o;
    return count == 1 && flags == 1 ? 0 : INVALID_VALUE;
}
EXPORT(graph_retain, cuGraphRetainUserObject, hipGraphRetainUserObject);

static int graph_destroy(graph *g)
{
    if (--g->references)
        return 0;
    standin_wait_for_all();
    for (node *n = g->first, *next; n; n = next) {
        next = n->next;
        free(n);
    }
    for (object *o = g->objects, *next; o; o = next) {
        next = o->next;
        object_release(o, 1);
    }
    free(g);
    return 0;
}
EXPORT(graph_destroy, cuGraphDestroy, hipGraphDestroy);
EXPORT(graph_destroy, cuGraphExecDestroy, hipGraphExecDestroy);
