#include <isobit/sample.h>

#include "ops/sample/backend.h"
#include "runtime/tensor.h"

#define MOST_LENGTH (INT64_C(1) << 31)

static iso_status check_outputs(const iso_stream *stream, const iso_tensor *values,
                                const iso_tensor *indices, const iso_tensor *x, int axis)
{
    if (!values && !indices)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "values and indices are both null");
    if (values) {
        ISO_TRY(iso_check_view(stream, "values", values));
        ISO_TRY(iso_check_dtype("values", values, x->dtype));
    }
    if (indices)
        ISO_TRY(iso_check_view(stream, "indices", indices));
    if (indices && indices->dtype != ISO_I32 && indices->dtype != ISO_I64)
        return ISO_FAIL(ISO_ERR_DTYPE, "indices is %s; it must be int32 or int64",
                        iso_dtype_name(indices->dtype));
    const iso_tensor *first = values ? values : indices;
    const int64_t k = axis < first->ndim ? first->shape[axis] : 1;
    if (k > x->shape[axis])
        return ISO_FAIL(ISO_ERR_ARGUMENT, "k is %" PRId64 "; axis %d of %s has only %" PRId64, k,
                        axis, iso_shape_text(x).text, x->shape[axis]);
    if (values)
        ISO_TRY(iso_check_resized("values", values, x, axis, k, "values"));
    return indices ? iso_check_resized("indices", indices, x, axis, k, "values") : ISO_OK;
}

/* The plan has no rows if there is nothing to write. */
static iso_status make_plan(iso_topk_plan *plan, const iso_stream *stream, const iso_tensor *values,
                            const iso_tensor *indices, const iso_tensor *x, int axis,
                            unsigned flags)
{
    ISO_REQUIRE(stream);
    ISO_TRY(iso_check_view(stream, "x", x));
    if (!iso_is_integer(x->dtype) && !iso_is_float(x->dtype))
        return ISO_FAIL(ISO_ERR_DTYPE, "x is %s; it must have an integer or real float dtype",
                        iso_dtype_name(x->dtype));
    if (flags & ~(unsigned)ISO_TOPK_SMALLEST)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "flags is %#x; it must be 0 or ISO_TOPK_SMALLEST", flags);
    if (!x->ndim)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "x has shape (); it must have an axis to choose from");
    ISO_TRY(iso_check_axis(x, axis));
    axis += axis < 0 ? x->ndim : 0;
    if (x->shape[axis] > MOST_LENGTH)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "axis %d of %s is too long; the most is 2^31", axis,
                        iso_shape_text(x).text);
    ISO_TRY(check_outputs(stream, values, indices, x, axis));

    const iso_tensor *views[] = {values ? values : indices, x, indices ? indices : values};
    const int64_t k = views[TOPK_VALUES]->shape[axis];
    *plan = (iso_topk_plan){
        .form = {x->shape[axis], x->shape[axis] > 1 ? x->strides[axis] : 1, x->dtype},
        .ranking = ranking_of(x->dtype, flags),
        .k = k,
        .value_stride = k > 1 ? views[TOPK_VALUES]->strides[axis] : 1,
        .index_stride = k > 1 ? views[TOPK_INDICES]->strides[axis] : 1,
        .indices_are_64_bits = views[TOPK_INDICES]->dtype == ISO_I64};
    if (!iso_element_count(views[TOPK_VALUES]))
        return ISO_OK;
    plan->rows = iso_layout_by_index(TOPK_OPERANDS, views, ~(1U << axis));
    plan->rows.data[TOPK_VALUES] = values ? values->data : NULL;
    plan->rows.data[TOPK_INDICES] = indices ? indices->data : NULL;
    return ISO_OK;
}

static iso_status check_data(const char *name, const iso_tensor *y, const iso_tensor *x)
{
    if (!y)
        return ISO_OK;
    ISO_TRY(iso_check_output(name, y));
    return iso_check_apart(name, y, "x", x);
}

iso_status iso_topk(iso_stream *stream, const iso_tensor *values, const iso_tensor *indices,
                    const iso_tensor *x, int axis, unsigned flags)
{
    iso_begin(__func__);
    iso_topk_plan plan;
    ISO_TRY(make_plan(&plan, stream, values, indices, x, axis, flags));
    ISO_TRY(iso_check_input("x", x));
    ISO_TRY(check_data("values", values, x));
    ISO_TRY(check_data("indices", indices, x));
    if (values && indices)
        ISO_TRY(iso_check_apart("values", values, "indices", indices));
    return plan.rows.count ? ISO_BACKEND(iso_sample_backend, stream->device)->topk(stream, &plan)
                           : ISO_OK;
}

iso_status iso_topk_workspace_size(iso_stream *stream, const iso_tensor *values,
                                   const iso_tensor *indices, const iso_tensor *x, int axis,
                                   unsigned flags, size_t *bytes)
{
    iso_begin(__func__);
    iso_topk_plan plan;
    ISO_TRY(make_plan(&plan, stream, values, indices, x, axis, flags));
    ISO_REQUIRE(bytes);
    *bytes = plan.rows.count
                 ? ISO_BACKEND(iso_sample_backend, stream->device)->topk_workspace(&plan)
                 : 0;
    return ISO_OK;
}
