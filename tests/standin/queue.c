#include "queue.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { RELAXED = 2 };

typedef struct node {
    struct node *next;
    void (*work)(const void *);
    _Alignas(16) char data[];
} node;

typedef struct object {
    struct object *next;
    void (*destroy)(void *);
    void *data;
} object;

/* An instantiated graph is one more reference to it. */
typedef struct graph {
    node *first, **end;
    object *objects;
    int references;
} graph;

typedef struct stream {
    int device;
    graph *capture;
} stream;

static atomic_int captures;
static _Thread_local int thread_mode;

int standin_check_stream(const void *handle)
{
    if (standin_current_device == NO_DEVICE)
        return INVALID_CONTEXT;
    return handle && ((const stream *)handle)->device != standin_current_device ? INVALID_HANDLE
                                                                                : 0;
}

int standin_check_unsafe_call(void)
{
    return captures && thread_mode != RELAXED ? CAPTURE_UNSUPPORTED : standin_check_stream(NULL);
}

int standin_submit(void *handle, void (*work)(const void *), const void *data, size_t bytes)
{
    const int code = standin_check_stream(handle);
    if (code)
        return code;
    graph *g = handle ? ((stream *)handle)->capture : NULL;
    if (!g) {
        work(data);
        return 0;
    }
    node *n = calloc(1, sizeof *n + bytes);
    n->work = work;
    memcpy(n->data, data, bytes);
    *g->end = n;
    g->end = &n->next;
    return 0;
}

static int stream_create(stream **result, unsigned flags)
{
    const int code = flags > 1 ? INVALID_VALUE : standin_check_stream(NULL);
    if (!code) {
        *result = calloc(1, sizeof **result);
        (*result)->device = standin_current_device;
    }
    return code;
}
EXPORT(stream_create, cuStreamCreate, hipStreamCreateWithFlags);

static int destroy(void *handle)
{
    free(handle);
    return 0;
}
EXPORT(destroy, cuStreamDestroy_v2, hipStreamDestroy);
EXPORT(destroy, cuEventDestroy_v2, hipEventDestroy);

static int stream_synchronize(stream *s)
{
    return s && s->capture ? CAPTURE_UNSUPPORTED : standin_check_stream(s);
}
EXPORT(stream_synchronize, cuStreamSynchronize, hipStreamSynchronize);

/* ---- Events: each is the time at which it was recorded ---- */

static int event_create(double **result, unsigned flags)
{
    *result = calloc(1, sizeof **result);
    return flags ? INVALID_VALUE : 0;
}
EXPORT(event_create, cuEventCreate, hipEventCreateWithFlags);

static void stamp(const void *event)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    **(double *const *)event = (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

static int event_record(double *event, stream *s)
{
    return standin_submit(s, stamp, &event, sizeof event);
}
EXPORT(event_record, cuEventRecord, hipEventRecord);

static int event_synchronize(const double *event) { return event ? 0 : INVALID_HANDLE; }
EXPORT(event_synchronize, cuEventSynchronize, hipEventSynchronize);

static int stream_wait(stream *s, const double *event, unsigned flags)
{
    return !event || flags ? INVALID_VALUE : standin_check_stream(s);
}
EXPORT(stream_wait, cuStreamWaitEvent, hipStreamWaitEvent);

static int event_elapsed(float *milliseconds, const double *start, const double *end)
{
    *milliseconds = (float)(*end - *start);
    return 0;
}
EXPORT(event_elapsed, cuEventElapsedTime, hipEventElapsedTime);

/* ---- Graphs ---- */

static int exchange_mode(int *mode)
{
    const int previous = thread_mode;
    thread_mode = *mode;
    *mode = previous;
    return 0;
}
EXPORT(exchange_mode, cuThreadExchangeStreamCaptureMode, hipThreadExchangeStreamCaptureMode);

static int begin_capture(stream *s, int mode)
{
    s->capture = calloc(1, sizeof *s->capture);
    *s->capture = (graph){.end = &s->capture->first, .references = 1};
    captures++;
    return mode ? INVALID_VALUE : 0;
}
EXPORT(begin_capture, cuStreamBeginCapture_v2, hipStreamBeginCapture);

static int capture_info(stream *s, int *status, const void *id, graph **g, const void *nodes,
                        const void *count)
{
    *status = s && s->capture;
    if (*status)
        *g = s->capture;
    return id || nodes || count ? INVALID_VALUE : standin_check_stream(s);
}
EXPORT(capture_info, cuStreamGetCaptureInfo_v2, hipStreamGetCaptureInfo_v2);

static int end_capture(stream *s, graph **result)
{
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

static int graph_launch(const graph *g, const stream *s)
{
    for (const node *n = g->first; n; n = n->next)
        n->work(n->data);
    return s->capture ? CAPTURE_UNSUPPORTED : 0;
}
EXPORT(graph_launch, cuGraphLaunch, hipGraphLaunch);

static int object_create(object **result, void *data, void (*callback)(void *), unsigned count,
                         unsigned flags)
{
    if (count != 1 || flags != 1)
        return INVALID_VALUE;
    *result = malloc(sizeof **result);
    **result = (object){NULL, callback, data};
    return 0;
}
EXPORT(object_create, cuUserObjectCreate, hipUserObjectCreate);

static int object_release(object *o, unsigned count)
{
    o->destroy(o->data);
    free(o);
    return count == 1 ? 0 : INVALID_VALUE;
}
EXPORT(object_release, cuUserObjectRelease, hipUserObjectRelease);

static int graph_retain(graph *g, object *o, unsigned count, unsigned flags)
{
    o->next = g->objects;
    g->objects = o;
    return count == 1 && flags == 1 ? 0 : INVALID_VALUE;
}
EXPORT(graph_retain, cuGraphRetainUserObject, hipGraphRetainUserObject);

static int graph_destroy(graph *g)
{
    if (--g->references)
        return 0;
    for (node *n = g->first, *next; n; n = next) {
        next = n->next;
        free(n);
    }
    for (object *o = g->objects, *next; o; o = next) {
        next = o->next;
        object_release(o, 1);
    }
    return destroy(g);
}
EXPORT(graph_destroy, cuGraphDestroy, hipGraphDestroy);
EXPORT(graph_destroy, cuGraphExecDestroy, hipGraphExecDestroy);
