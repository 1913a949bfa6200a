/* The part of XLA's foreign function interface that the handler uses, so that the build needs no
 * jaxlib. tests/python/test_jax_interface.py compares it with the header that jaxlib ships.
 *
 * XLA takes a handler whose version is no later than its own. A new minor version only adds fields
 * at the end of a struct, and each struct starts with its size. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { XLA_MAJOR_VERSION = 0, XLA_MINOR_VERSION = 3 };
enum { XLA_METADATA_EXTENSION = 1 };
enum { XLA_ARRAY_ATTRIBUTE = 1, XLA_STRING_ATTRIBUTE = 4 };
enum {
    XLA_INVALID_ARGUMENT = 3,
    XLA_RESOURCE_EXHAUSTED = 8,
    XLA_INTERNAL = 13,
    XLA_UNAVAILABLE = 14
};
enum {
    XLA_PRED = 1,
    XLA_S8 = 2,
    XLA_S16 = 3,
    XLA_S32 = 4,
    XLA_S64 = 5,
    XLA_U8 = 6,
    XLA_U16 = 7,
    XLA_U32 = 8,
    XLA_U64 = 9,
    XLA_F16 = 10,
    XLA_F32 = 11,
    XLA_F64 = 12,
    XLA_C64 = 15,
    XLA_BF16 = 16,
    XLA_C128 = 18
};

typedef struct xla_error xla_error;
typedef struct xla_context xla_context;

typedef struct xla_extension {
    size_t size;
    int type;
    struct xla_extension *next;
} xla_extension;

typedef struct xla_version {
    size_t size;
    xla_extension *extension;
    int major, minor;
} xla_version;

typedef struct xla_metadata {
    size_t size;
    xla_version version;
    uint32_t traits;
} xla_metadata;

typedef struct xla_metadata_extension {
    xla_extension base;
    xla_metadata *metadata;
} xla_metadata_extension;

/* ---- What XLA does for a handler. Each function takes one struct ---- */

typedef struct xla_new_error {
    size_t size;
    xla_extension *extension;
    const char *message;
    int code;
} xla_new_error;

typedef struct xla_old_error {
    size_t size;
    xla_extension *extension;
    xla_error *error;
} xla_old_error;

typedef struct xla_stream_query {
    size_t size;
    xla_extension *extension;
    xla_context *context;
    void *stream;
} xla_stream_query;

typedef struct xla_device_query {
    size_t size;
    xla_extension *extension;
    xla_context *context;
    int32_t index;
} xla_device_query;

typedef struct xla_allocation {
    size_t size;
    xla_extension *extension;
    xla_context *context;
    size_t bytes, alignment;
    void *data;
} xla_allocation;

typedef struct xla_release {
    size_t size;
    xla_extension *extension;
    xla_context *context;
    size_t bytes;
    void *data;
} xla_release;

typedef struct xla_api {
    size_t size;
    xla_extension *extension;
    xla_version version;
    void *unused_0;
    xla_error *(*create_error)(xla_new_error *);
    void *unused_1;
    void (*destroy_error)(xla_old_error *);
    void *unused_2;
    xla_error *(*get_stream)(xla_stream_query *);
    void *unused_3[4];
    xla_error *(*allocate)(xla_allocation *);
    xla_error *(*release)(xla_release *);
    void *unused_4[6];
    xla_error *(*get_device)(xla_device_query *);
} xla_api;

/* ---- A call ---- */

/* It has no gaps. */
typedef struct xla_buffer {
    size_t size;
    xla_extension *extension;
    int dtype;
    void *data;
    int64_t ndim;
    int64_t *shape;
} xla_buffer;

typedef struct xla_buffers {
    size_t size;
    xla_extension *extension;
    int64_t count;
    int *types;
    xla_buffer **items;
} xla_buffers;

/* It has no zero at its end. */
typedef struct xla_string {
    const char *text;
    size_t length;
} xla_string;

typedef struct xla_array {
    int dtype;
    size_t count;
    void *data;
} xla_array;

/* They are sorted by name. */
typedef struct xla_attributes {
    size_t size;
    xla_extension *extension;
    int64_t count;
    int *types;
    xla_string **names;
    void **values;
} xla_attributes;

typedef struct xla_frame {
    size_t size;
    xla_extension *extension;
    const xla_api *api;
    xla_context *context;
    int stage;
    xla_buffers operands, results;
    xla_attributes attributes;
} xla_frame;
