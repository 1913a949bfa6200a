/* The stand-in's streams. Work runs only when something waits for it, or is recorded into a
 * graph. So a missing wait, or a host pointer that has gone stale, gives wrong values. */
#pragma once

#include "faults.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The codes on which CUDA and HIP agree. */
enum {
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    INVALID_DEVICE = 101,
    INVALID_IMAGE = 200,
    INVALID_CONTEXT = 201,
    INVALID_HANDLE = 400,
    NOT_FOUND = 500,
    NOT_READY = 600,
    CONTEXT_DESTROYED = 709,
    CAPTURE_UNSUPPORTED = 900,
    CAPTURE_ISOLATION = 905
};

enum { STANDIN_DEVICES = 2, NO_DEVICE = -1 };

extern _Thread_local int standin_current_device;

/* The lanes that share a program counter on the current device. */
uint32_t standin_wave(void);

typedef struct node {
    struct node *next;
    uint64_t queue, number;
    void (*work)(const void *);
    size_t bytes;
    _Alignas(16) char data[];
} node;

/* An instantiated graph is one more reference to it. */
typedef struct graph {
    node *first, **end;
    struct object *objects;
    int references;
} graph;

typedef struct standin_stream {
    int device;
    uint64_t queue;
    graph *capture;
} standin_stream;

/* The stream that a handle means. The per-thread handle means another in each thread. */
standin_stream *standin_stream_of(const void *handle);

/* Fails unless the stream belongs to the current device. NULL is its default stream. */
int standin_check_stream(const void *handle);

/* Queues or records work(data), keeping a copy of the data. */
int standin_submit(void *handle, void (*work)(const void *), const void *data, size_t bytes);

/* Runs the stream's work. Fails if it is capturing. */
int standin_wait(void *handle);

/* Runs every stream's work, the latest stream's first. */
void standin_wait_for_all(void);

/* Fails where a real driver would end a capture: on allocation, unless the thread is relaxed. */
int standin_check_unsafe_call(void);

/* Whether any stream of any thread is capturing. */
bool standin_any_capture(void);

/* Memory of the current device. Releasing it waits. */
int standin_allocate(void **data, size_t bytes);
void standin_release(void *data);

/* The device whose memory this is, or NO_DEVICE. */
int standin_owner(const void *address);

/* Exports a function of this file under CUDA's name and HIP's. */
#define EXPORT_AS(function, name)                                                                  \
    extern __typeof__(function)(name) __attribute__((alias(#function), visibility("default")))
#define EXPORT(function, cuda, hip)                                                                \
    EXPORT_AS(function, cuda);                                                                     \
    EXPORT_AS(function, hip)
