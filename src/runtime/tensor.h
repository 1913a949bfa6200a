/* Checks on tensor views. `name` is the argument's name, for the message. */
#pragma once

#include "runtime/backend.h"
#include "runtime/dtype.h"

/* The descriptor alone: its rank, dtype and extents, and that no size overflows. */
iso_status iso_check_descriptor(const char *name, const iso_tensor *tensor);

/* The descriptor, and that the tensor is on the stream's device. */
iso_status iso_check_view(const iso_stream *stream, const char *name, const iso_tensor *tensor);

/* The rest take descriptors that have passed. */

iso_status iso_check_dtype(const char *name, const iso_tensor *tensor, iso_dtype dtype);
iso_status iso_check_real_float(const char *name, const iso_tensor *tensor);
iso_status iso_check_same_shape(const iso_tensor *y, const iso_tensor *x);

/* A negative axis counts from the end. */
iso_status iso_check_axis(const iso_tensor *x, int axis);

/* y has x's shape, but `count` along `axis`. The message says what is counted, such as "values". */
iso_status iso_check_resized(const char *name, const iso_tensor *y, const iso_tensor *x, int axis,
                             int64_t count, const char *counted);

/* The data pointer. */
iso_status iso_check_input(const char *name, const iso_tensor *tensor);

/* The data pointer, and that no two elements share an address. */
iso_status iso_check_output(const char *name, const iso_tensor *tensor);

/* That an output shares no byte with an input. */
iso_status iso_check_apart(const char *y_name, const iso_tensor *y, const char *x_name,
                           const iso_tensor *x);

/* The same, except that y may be exactly x. */
iso_status iso_check_same_or_apart(const iso_tensor *y, const char *x_name, const iso_tensor *x);

/* The data of an output y and an input x of its shape, which may be the same view. */
iso_status iso_check_in_place_or_apart(const iso_tensor *y, const iso_tensor *x);

bool iso_same_shape(const iso_tensor *a, const iso_tensor *b);
bool iso_same_view(const iso_tensor *a, const iso_tensor *b);
int64_t iso_element_count(const iso_tensor *tensor);
iso_text iso_list_text(int count, const int64_t *values);

static inline iso_text iso_shape_text(const iso_tensor *tensor)
{
    return iso_list_text(tensor->ndim, tensor->shape);
}
