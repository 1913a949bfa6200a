#include "runtime/tensor.h"

#include "runtime/overlap.h"
#include "runtime/stream.h"

#include <stdio.h>
#include <stdlib.h>

/* Keeps sums of a few offsets clear of int64 overflow. No machine has this much memory. */
#define MAX_BYTES (INT64_C(1) << 60)

static const struct {
    const char *name;
    uint8_t size, alignment;
} dtypes[ISO_DTYPE_ROWS] = {
    [ISO_BOOL] = {"bool", 1, 1},        [ISO_I8] = {"int8", 1, 1},
    [ISO_U8] = {"uint8", 1, 1},         [ISO_I16] = {"int16", 2, 2},
    [ISO_U16] = {"uint16", 2, 2},       [ISO_I32] = {"int32", 4, 4},
    [ISO_U32] = {"uint32", 4, 4},       [ISO_I64] = {"int64", 8, 8},
    [ISO_U64] = {"uint64", 8, 8},       [ISO_F16] = {"float16", 2, 2},
    [ISO_BF16] = {"bfloat16", 2, 2},    [ISO_F32] = {"float32", 4, 4},
    [ISO_F64] = {"float64", 8, 8},      [ISO_C64] = {"complex64", 8, 4},
    [ISO_C128] = {"complex128", 16, 8},
};

const char *iso_dtype_name(iso_dtype dtype)
{
    return (size_t)dtype < ISO_COUNT(dtypes) ? dtypes[dtype].name : NULL;
}

size_t iso_dtype_size(iso_dtype dtype)
{
    return (size_t)dtype < ISO_COUNT(dtypes) ? dtypes[dtype].size : 0;
}

iso_tensor iso_tensor_dense(void *data, iso_device device, iso_dtype dtype, int ndim,
                            const int64_t *shape)
{
    iso_tensor tensor = {.data = data, .device = device, .dtype = dtype, .ndim = ndim};
    if (ndim < 0 || ndim > ISO_MAX_DIMS)
        return tensor;
    uint64_t stride = 1; /* may wrap; such a shape is refused before its strides are used */
    for (int d = ndim - 1; d >= 0; d--) {
        tensor.shape[d] = shape ? shape[d] : -1;
        tensor.strides[d] = (int64_t)stride;
        stride *= (uint64_t)tensor.shape[d];
    }
    return tensor;
}

iso_text iso_list_text(int count, const int64_t *values)
{
    iso_text result = {"("};
    size_t used = 1;
    for (int i = 0; i < count; i++)
        used += (size_t)snprintf(result.text + used, sizeof result.text - used, "%s%" PRId64,
                                 i ? ", " : "", values[i]);
    result.text[used] = ')';
    return result;
}

int64_t iso_element_count(const iso_tensor *tensor)
{
    uint64_t count = 1; /* the other extents of an empty tensor may overflow */
    for (int d = 0; d < tensor->ndim; d++)
        count *= (uint64_t)tensor->shape[d];
    return (int64_t)count;
}

static bool fits(const iso_tensor *tensor)
{
    const int64_t limit = MAX_BYTES / dtypes[tensor->dtype].size;
    int64_t count = 1;
    int64_t reach = 0;
    for (int d = 0; d < tensor->ndim; d++) {
        int64_t span = 0;
        if (__builtin_mul_overflow(count, tensor->shape[d], &count) || count > limit ||
            __builtin_mul_overflow(tensor->shape[d] - 1, tensor->strides[d], &span) ||
            span > limit || span < -limit)
            return false;
        reach += llabs(span);
        if (reach > limit)
            return false;
    }
    return true;
}

iso_status iso_check_descriptor(const char *name, const iso_tensor *tensor)
{
    if (!tensor)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "%s is null", name);
    if (tensor->ndim < 0 || tensor->ndim > ISO_MAX_DIMS)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "%s has %d dimensions; 0 to %d are accepted", name,
                        tensor->ndim, ISO_MAX_DIMS);
    if (!iso_dtype_size(tensor->dtype))
        return ISO_FAIL(ISO_ERR_DTYPE, "%s has dtype %d, which is not an iso_dtype", name,
                        (int)tensor->dtype);
    bool empty = false;
    for (int d = 0; d < tensor->ndim; d++) {
        if (tensor->shape[d] < 0)
            return ISO_FAIL(ISO_ERR_ARGUMENT, "%s has shape %s; extents cannot be negative", name,
                            iso_shape_text(tensor).text);
        empty |= tensor->shape[d] == 0;
    }
    if (!empty && !fits(tensor))
        return ISO_FAIL(
            ISO_ERR_ARGUMENT,
            "%s has shape %s and strides %s; its size overflows the limit of 2^60 bytes", name,
            iso_shape_text(tensor).text, iso_list_text(tensor->ndim, tensor->strides).text);
    return ISO_OK;
}

iso_status iso_check_view(const iso_stream *stream, const char *name, const iso_tensor *tensor)
{
    ISO_REQUIRE(stream);
    ISO_TRY(iso_check_descriptor(name, tensor));
    if (!iso_same_device(tensor->device, stream->device))
        return ISO_FAIL(ISO_ERR_ARGUMENT, "%s is on %s but the stream is on %s", name,
                        iso_device_text(tensor->device).text, iso_device_text(stream->device).text);
    return ISO_OK;
}

iso_status iso_check_dtype(const char *name, const iso_tensor *tensor, iso_dtype dtype)
{
    if (tensor->dtype != dtype)
        return ISO_FAIL(ISO_ERR_DTYPE, "%s is %s; convert it to %s, the dtype that this call takes",
                        name, iso_dtype_name(tensor->dtype), iso_dtype_name(dtype));
    return ISO_OK;
}

iso_status iso_check_real_float(const char *name, const iso_tensor *tensor)
{
    if (!iso_is_float(tensor->dtype))
        return ISO_FAIL(ISO_ERR_DTYPE,
                        "%s is %s; convert it to float16, bfloat16, float32 or float64", name,
                        iso_dtype_name(tensor->dtype));
    return ISO_OK;
}

bool iso_same_shape(const iso_tensor *a, const iso_tensor *b)
{
    bool same = a->ndim == b->ndim;
    for (int d = 0; same && d < a->ndim; d++)
        same = a->shape[d] == b->shape[d];
    return same;
}

iso_status iso_check_same_shape(const iso_tensor *y, const iso_tensor *x)
{
    if (!iso_same_shape(y, x))
        return ISO_FAIL(ISO_ERR_ARGUMENT, "the output has shape %s but x has shape %s",
                        iso_shape_text(y).text, iso_shape_text(x).text);
    return ISO_OK;
}

iso_status iso_check_resized(const char *name, const iso_tensor *y, const iso_tensor *x, int axis,
                             int64_t count, const char *counted)
{
    iso_tensor expected = *x;
    expected.shape[axis] = count;
    if (!iso_same_shape(y, &expected))
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "%s has shape %s; for %" PRId64 " %s along axis %d of %s, it must be %s",
                        name, iso_shape_text(y).text, count, counted, axis, iso_shape_text(x).text,
                        iso_shape_text(&expected).text);
    return ISO_OK;
}

iso_status iso_check_axis(const iso_tensor *x, int axis)
{
    const int axes = x->ndim ? x->ndim : 1; /* a scalar is one line of one value */
    if (axis < -axes || axis >= axes)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "axis is %d; shape %s has axes %d to %d", axis,
                        iso_shape_text(x).text, -axes, axes - 1);
    return ISO_OK;
}

iso_status iso_check_input(const char *name, const iso_tensor *tensor)
{
    if (!iso_element_count(tensor))
        return ISO_OK;
    if (!tensor->data)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "%s has shape %s but its data is null", name,
                        iso_shape_text(tensor).text);
    if ((uintptr_t)tensor->data & (dtypes[tensor->dtype].alignment - 1U))
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "%s is unaligned: its data is at %p, and %s needs a "
                        "multiple of %d",
                        name, tensor->data, dtypes[tensor->dtype].name,
                        dtypes[tensor->dtype].alignment);
    return ISO_OK;
}

static const char *overlap_verb(iso_overlap overlap)
{
    return overlap == ISO_OVERLAP_YES ? "overlaps" : "has strides too tangled to prove it clear of";
}

iso_status iso_check_output(const char *name, const iso_tensor *tensor)
{
    ISO_TRY(iso_check_input(name, tensor));
    const iso_overlap overlap =
        iso_element_count(tensor) ? iso_self_overlap(tensor) : ISO_OVERLAP_NO;
    if (overlap != ISO_OVERLAP_NO)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "%s %s itself, with shape %s and strides %s; each element of an output "
                        "needs its own address",
                        name, overlap_verb(overlap), iso_shape_text(tensor).text,
                        iso_list_text(tensor->ndim, tensor->strides).text);
    return ISO_OK;
}

static iso_status check_apart(const char *y_name, const iso_tensor *y, const char *x_name,
                              const iso_tensor *x, const char *accepted)
{
    if (!iso_same_device(y->device, x->device) || !iso_element_count(y) || !iso_element_count(x))
        return ISO_OK;
    const iso_overlap overlap = iso_mutual_overlap(y, x);
    if (overlap != ISO_OVERLAP_NO)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "the output %s %s %s; it must be %s", y_name,
                        overlap_verb(overlap), x_name, accepted);
    return ISO_OK;
}

iso_status iso_check_apart(const char *y_name, const iso_tensor *y, const char *x_name,
                           const iso_tensor *x)
{
    return check_apart(y_name, y, x_name, x, "in separate memory");
}

bool iso_same_view(const iso_tensor *a, const iso_tensor *b)
{
    bool same = a->data == b->data && iso_same_device(a->device, b->device) &&
                iso_dtype_size(a->dtype) == iso_dtype_size(b->dtype) && iso_same_shape(a, b);
    for (int d = 0; same && d < a->ndim; d++)
        same = a->shape[d] == 1 || a->strides[d] == b->strides[d];
    return same;
}

iso_status iso_check_same_or_apart(const iso_tensor *y, const char *x_name, const iso_tensor *x)
{
    return iso_same_view(y, x)
               ? ISO_OK
               : check_apart("y", y, x_name, x, "exactly that view, or in separate memory");
}

iso_status iso_check_in_place_or_apart(const iso_tensor *y, const iso_tensor *x)
{
    ISO_TRY(iso_check_input("x", x));
    ISO_TRY(iso_check_output("y", y));
    return iso_check_same_or_apart(y, "x", x);
}
