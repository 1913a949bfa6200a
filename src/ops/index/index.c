#include <isobit/index.h>

#include "ops/index/backend.h"
#include "runtime/tensor.h"

static uint32_t bit_length(int64_t value)
{
    return value > 0 ? 64 - (uint32_t)__builtin_clzll((uint64_t)value) : 0;
}

static iso_status check_index(const iso_tensor *index, int64_t slots)
{
    if (index->dtype != ISO_I32 && index->dtype != ISO_I64)
        return ISO_FAIL(ISO_ERR_DTYPE, "index is %s; it must be int32 or int64",
                        iso_dtype_name(index->dtype));
    if (index->ndim != 1)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "index has shape %s; it must have one axis",
                        iso_shape_text(index).text);
    const uint32_t spare_bits = 63 - bit_length(slots); /* of a key */
    const int64_t most = INT64_C(1) << (spare_bits < 31 ? spare_bits : 31);
    if (index->shape[0] > most)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "index has %" PRId64 " elements; an axis of %" PRId64
                        " takes at most %" PRId64 " in one call",
                        index->shape[0], slots, most);
    return ISO_OK;
}

static iso_status check_values(const iso_tensor *x, const iso_tensor *values, int axis,
                               int64_t count)
{
    if (x->dtype == ISO_BOOL)
        return ISO_FAIL(ISO_ERR_DTYPE, "x is bool; it must be an integer, float or complex type");
    ISO_TRY(iso_check_dtype("values", values, x->dtype));
    return iso_check_resized("values", values, x, axis, count, "indices");
}

static iso_status check_status(const iso_stream *stream, const iso_tensor *status)
{
    ISO_TRY(iso_check_view(stream, "status", status));
    ISO_TRY(iso_check_dtype("status", status, ISO_I64));
    if (iso_element_count(status) != 1)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "status has shape %s; it must have one element",
                        iso_shape_text(status).text);
    return ISO_OK;
}

/* Makes the axis count from 0. */
static iso_status check(const iso_stream *stream, const iso_tensor *x, const iso_tensor *index,
                        const iso_tensor *values, int *axis, const iso_tensor *status)
{
    ISO_TRY(iso_check_view(stream, "x", x));
    ISO_TRY(iso_check_view(stream, "index", index));
    ISO_TRY(iso_check_view(stream, "values", values));
    if (!x->ndim)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "x has shape (); it must have an axis to index");
    ISO_TRY(iso_check_axis(x, *axis));
    *axis += *axis < 0 ? x->ndim : 0;
    ISO_TRY(check_index(index, x->shape[*axis]));
    ISO_TRY(check_values(x, values, *axis, index->shape[0]));
    return status ? check_status(stream, status) : ISO_OK;
}

static iso_status check_data(const iso_tensor *x, const iso_tensor *index, const iso_tensor *values,
                             const iso_tensor *status)
{
    ISO_TRY(iso_check_output("x", x));
    ISO_TRY(iso_check_input("index", index));
    ISO_TRY(iso_check_input("values", values));
    ISO_TRY(iso_check_apart("x", x, "index", index));
    ISO_TRY(iso_check_apart("x", x, "values", values));
    if (!status)
        return ISO_OK;
    ISO_TRY(iso_check_output("status", status));
    ISO_TRY(iso_check_apart("status", status, "x", x));
    ISO_TRY(iso_check_apart("status", status, "index", index));
    return iso_check_apart("status", status, "values", values);
}

static iso_index_plan make_plan(const iso_tensor *x, const iso_tensor *index,
                                const iso_tensor *values, int axis, const iso_tensor *status)
{
    const iso_dtype part = iso_real_part(x->dtype);
    iso_index_plan plan = {.slots = x->shape[axis],
                           .count = index->shape[0],
                           .index = index->data,
                           .index_stride = index->shape[0] > 1 ? index->strides[0] : 0,
                           .status = status ? status->data : NULL,
                           .dtype = iso_is_float(part) ? part : iso_unsigned_of(dtype_bytes(part)),
                           .position_bits = bit_length(index->shape[0] - 1),
                           .index_is_64_bits = index->dtype == ISO_I64};
    if (!iso_element_count(x)) /* the indices are still checked */
        return plan;
    const int64_t parts = iso_is_complex(x->dtype) ? 2 : 1;
    plan.slot_stride = plan.slots > 1 ? x->strides[axis] * parts : 0;
    plan.position_stride = plan.count > 1 ? values->strides[axis] * parts : 0;
    iso_tensor slices[] = {*x, *values};
    slices[0].shape[axis] = slices[1].shape[axis] = 1;
    plan.columns =
        iso_layout_by_memory(2, (const iso_tensor *[]){slices, slices + 1}, ISO_ALL_AXES);
    if (parts > 1)
        iso_layout_split(&plan.columns, parts);
    return plan;
}

iso_status iso_index_add(iso_stream *stream, const iso_tensor *x, const iso_tensor *index,
                         const iso_tensor *values, int axis, const iso_tensor *status)
{
    iso_begin(__func__);
    ISO_TRY(check(stream, x, index, values, &axis, status));
    ISO_TRY(check_data(x, index, values, status));
    if (!index->shape[0])
        return status ? stream->backend->fill(stream, status->data, 0, 2) : ISO_OK;
    const iso_index_plan plan = make_plan(x, index, values, axis, status);
    iso_index_fault fault = {0};
    ISO_TRY(ISO_BACKEND(iso_index_backend, stream->device)->run(stream, &plan, &fault));
    if (fault.status && !status)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "index[%" PRId64 "] is %" PRId64 "; for axis %d of %s, it must be at least "
                        "0 and less than %" PRId64 ". Nothing was added",
                        fault.status - 1, fault.index, axis, iso_shape_text(x).text, plan.slots);
    return ISO_OK;
}

iso_status iso_index_add_workspace_size(iso_stream *stream, const iso_tensor *x,
                                        const iso_tensor *index, const iso_tensor *values, int axis,
                                        const iso_tensor *status, size_t *bytes)
{
    iso_begin(__func__);
    ISO_TRY(check(stream, x, index, values, &axis, status));
    ISO_REQUIRE(bytes);
    *bytes = 0;
    if (!index->shape[0])
        return ISO_OK;
    iso_tensor views[] = {*x, *values};
    for (int d = 0; d < x->ndim; d++) /* so that no pointer is moved */
        views[0].strides[d] = views[1].strides[d] = 0;
    const iso_index_plan plan = make_plan(views, index, views + 1, axis, status);
    *bytes = ISO_BACKEND(iso_index_backend, stream->device)->workspace(&plan);
    return ISO_OK;
}
