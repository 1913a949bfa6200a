/* The stand-in's streams. Work runs at once, or is recorded into a graph. */
#pragma once

#include <stddef.h>

/* The codes on which CUDA and HIP agree. */
enum {
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    INVALID_DEVICE = 101,
    INVALID_IMAGE = 200,
    INVALID_CONTEXT = 201,
    INVALID_HANDLE = 400,
    NOT_FOUND = 500,
    CAPTURE_UNSUPPORTED = 900
};

enum { STANDIN_DEVICES = 2, NO_DEVICE = -1 };

extern _Thread_local int standin_current_device;

/* Fails unless the stream belongs to the current device. NULL is its default stream. */
int standin_check_stream(const void *handle);

/* Runs or records work(data), keeping a copy of the data. */
int standin_submit(void *handle, void (*work)(const void *), const void *data, size_t bytes);

/* Fails where a real driver would end a capture: on allocation, unless the thread is relaxed. */
int standin_check_unsafe_call(void);

/* Exports a function of this file under CUDA's name and HIP's. */
#define EXPORT_AS(function, name)                                                                  \
    extern __typeof__(function)(name) __attribute__((alias(#function), visibility("default")))
#define EXPORT(function, cuda, hip)                                                                \
    EXPORT_AS(function, cuda);                                                                     \
    EXPORT_AS(function, hip)
