#include "queue.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* The work of all streams, in the order of its numbers. A default stream's queue is its device. */
static node *first, **end = &first;
static uint64_t numbers;
static _Atomic uint64_t queues = STANDIN_DEVICES;
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

standin_stream *standin_stream_of(const void *handle)
{
    enum { PER_THREAD = 2 };
    static _Thread_local standin_stream own[STANDIN_DEVICES];
    if ((uintptr_t)handle != PER_THREAD)
        return (standin_stream *)handle;
    if (standin_current_device == NO_DEVICE)
        return NULL;
    standin_stream *s = &own[standin_current_device];
    if (!s->queue)
        *s = (standin_stream){standin_current_device, queues++, NULL};
    return s;
}

static uint64_t queue_of(const void *handle)
{
    const standin_stream *s = standin_stream_of(handle);
    return s ? s->queue : (uint64_t)standin_current_device;
}

int standin_check_stream(const void *handle)
{
    if (standin_current_device == NO_DEVICE)
        return INVALID_CONTEXT;
    return handle && standin_stream_of(handle)->device != standin_current_device ? INVALID_HANDLE
                                                                                 : 0;
}

int standin_submit(void *handle, void (*work)(const void *), const void *data, size_t bytes)
{
    const int code = standin_check_stream(handle);
    if (code)
        return code;
    const standin_stream *s = standin_stream_of(handle);
    node *n = malloc(sizeof *n + bytes);
    pthread_mutex_lock(&lock);
    *n = (node){NULL, queue_of(s), ++numbers, work, bytes};
    memcpy(n->data, data, bytes);
    node ***last = s && s->capture ? &s->capture->end : &end;
    **last = n;
    *last = &n->next;
    pthread_mutex_unlock(&lock);
    return 0;
}

static void run_up_to(uint64_t queue, uint64_t number)
{
    pthread_mutex_lock(&lock);
    for (node **at = &first; *at && (*at)->number <= number;) {
        node *n = *at;
        if (n->queue != queue) {
            at = &n->next;
            continue;
        }
        *at = n->next;
        end = *at ? end : at;
        n->work(n->data);
        free(n);
        at = &first; /* a wait for an event has run other streams' work */
    }
    pthread_mutex_unlock(&lock);
}

int standin_wait(void *handle)
{
    const standin_stream *s = standin_stream_of(handle);
    const int code = s && s->capture ? CAPTURE_UNSUPPORTED : standin_check_stream(s);
    if (!code)
        run_up_to(queue_of(s), UINT64_MAX);
    return code;
}

void standin_wait_for_all(void)
{
    pthread_mutex_lock(&lock);
    while (first) {
        const node *latest = first;
        while (latest->next)
            latest = latest->next;
        run_up_to(latest->queue, UINT64_MAX);
    }
    pthread_mutex_unlock(&lock);
}

static int stream_create(standin_stream **result, unsigned flags)
{
    MAY_FAIL("hipStreamCreateWithFlags");
    const int code = flags > 1 ? INVALID_VALUE : standin_check_stream(NULL);
    if (!code) {
        *result = standin_new(sizeof **result);
        **result = (standin_stream){standin_current_device, queues++, NULL};
    }
    return code;
}
EXPORT(stream_create, cuStreamCreate, hipStreamCreateWithFlags);

static int stream_destroy(standin_stream *s)
{
    run_up_to(s->queue, UINT64_MAX);
    standin_delete(s);
    return standin_fault("hipStreamDestroy");
}
EXPORT(stream_destroy, cuStreamDestroy_v2, hipStreamDestroy);

static int stream_synchronize(void *s)
{
    MAY_FAIL("hipStreamSynchronize");
    return standin_wait(s);
}
EXPORT(stream_synchronize, cuStreamSynchronize, hipStreamSynchronize);

/* ---- Events: each is a place in a queue, and the time at which that was reached ---- */

enum { NO_TIMING = 2 };

typedef struct event {
    uint64_t queue, number;
    double milliseconds;
    const graph *capture; /* in which it was recorded */
} event;

static const graph *capture_of(const void *handle)
{
    const standin_stream *s = standin_stream_of(handle);
    return s ? s->capture : NULL;
}

static int event_create(event **result, unsigned flags)
{
    MAY_FAIL("hipEventCreateWithFlags");
    *result = standin_new(sizeof **result);
    return flags && flags != NO_TIMING ? INVALID_VALUE : 0;
}
EXPORT(event_create, cuEventCreate, hipEventCreateWithFlags);

static void reach(const void *data)
{
    const event *e = data;
    run_up_to(e->queue, e->number);
}

static int event_destroy(event *e)
{
    standin_wait_for_all();
    standin_delete(e);
    return standin_fault("hipEventDestroy");
}
EXPORT(event_destroy, cuEventDestroy_v2, hipEventDestroy);

static void stamp(const void *data)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    (*(event *const *)data)->milliseconds = (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

static int event_record(event *e, void *s)
{
    MAY_FAIL("hipEventRecord");
    pthread_mutex_lock(&lock);
    const int code = standin_submit(s, stamp, &e, sizeof(void *));
    *e = (event){queue_of(s), numbers, 0, capture_of(s)};
    pthread_mutex_unlock(&lock);
    return code;
}
EXPORT(event_record, cuEventRecord, hipEventRecord);

static int event_synchronize(const event *e)
{
    MAY_FAIL("hipEventSynchronize");
    reach(e);
    return 0;
}
EXPORT(event_synchronize, cuEventSynchronize, hipEventSynchronize);

static int stream_wait(void *s, const event *e, unsigned flags)
{
    MAY_FAIL("hipStreamWaitEvent");
    if (e && e->capture != capture_of(s))
        return CAPTURE_ISOLATION;
    return !e || flags ? INVALID_VALUE : standin_submit(s, reach, e, sizeof *e);
}
EXPORT(stream_wait, cuStreamWaitEvent, hipStreamWaitEvent);

static int event_elapsed(float *milliseconds, const event *start, const event *stop)
{
    MAY_FAIL("hipEventElapsedTime");
    *milliseconds = (float)(stop->milliseconds - start->milliseconds);
    return start->milliseconds > 0 && stop->milliseconds > 0 ? 0 : NOT_READY;
}
EXPORT(event_elapsed, cuEventElapsedTime, hipEventElapsedTime);
