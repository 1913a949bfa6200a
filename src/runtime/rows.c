#include "runtime/rows.h"

#include "runtime/tensor.h"

#include <stdlib.h>

iso_status iso_check_rows(const iso_tensor *x, unsigned axes)
{
    if (axes >> x->ndim)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "axes is %#x; shape %s has only the bits %#x", axes,
                        iso_shape_text(x).text, (1U << x->ndim) - 1);
    double length = 1;
    for (int d = 0; d < x->ndim; d++)
        length *= axes >> d & 1 ? (double)x->shape[d] : 1;
    if (length > (double)(INT64_C(1) << ROW_LENGTH_BITS))
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "x has shape %s; at most 2^40 elements can be reduced to one",
                        iso_shape_text(x).text);
    return ISO_OK;
}

iso_status iso_check_reduced(const char *name, const iso_tensor *y, const iso_tensor *x,
                             unsigned axes, iso_tensor *kept)
{
    const bool keeps = y->ndim == x->ndim;
    bool fits = keeps || y->ndim == x->ndim - __builtin_popcount(axes);
    *kept = (iso_tensor){y->data, y->device, y->dtype, x->ndim, {0}, {0}};
    for (int d = 0, own = 0; d < x->ndim; d++) {
        const bool reduced = axes >> d & 1;
        kept->shape[d] = reduced ? 1 : x->shape[d];
        if (fits && (keeps || !reduced)) {
            fits = y->shape[own] == kept->shape[d];
            kept->strides[d] = y->strides[own++];
        }
    }
    if (!fits)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "%s has shape %s; it needs shape %s, with or without the reduced axes",
                        name, iso_shape_text(y).text, iso_shape_text(kept).text);
    return ISO_OK;
}

static void exchange_y_and_x(iso_layout *layout)
{
    void *first = layout->data[0];
    layout->data[0] = layout->data[1];
    layout->data[1] = first;
    for (iso_dim *dim = layout->dims; dim < layout->dims + layout->ndim; dim++) {
        const int64_t stride = dim->y;
        dim->y = dim->x;
        dim->x = stride;
    }
}

iso_rows iso_rows_plan(iso_dtype dtype, const iso_tensor *const *views, unsigned axes)
{
    static const iso_tensor absent = {0};
    iso_rows plan = {0};
    /* x gives the shape and the order, so it goes first for now. */
    const iso_tensor *ordered[ISO_MAX_OPERANDS];
    for (int k = 0; k < ISO_MAX_OPERANDS; k++) {
        const iso_tensor *view = views[k] ? views[k] : &absent;
        ordered[k < 2 ? 1 - k : k] = view;
        plan.dtypes[k] = view->dtype;
        plan.as[k] = dtype;
    }
    plan.rows = iso_layout_by_memory(ISO_MAX_OPERANDS, ordered, ~axes);
    plan.row = iso_layout_by_index(ISO_MAX_OPERANDS, ordered, axes);
    exchange_y_and_x(&plan.rows);
    exchange_y_and_x(&plan.row);
    return plan;
}

void iso_rows_set_parameters(iso_rows *plan, const double *values)
{
    for (int i = 0; i < ROW_PARAMETERS; i++) {
        if (plan->as[1] == ISO_F64)
            plan->parameters.f64[i] = values[i];
        else
            plan->parameters.f32[i] = (float)values[i];
    }
}

double iso_rows_fraction(int64_t n)
{
    return 0.25 / (double)(INT64_C(1) << (63 - __builtin_clzll((uint64_t)n | 1)));
}

bool iso_rows_are_columns(const iso_rows *plan)
{
    const int64_t across = plan->rows.dims[0].x;
    return plan->rows.count > 1 && across && across < llabs(plan->row.dims[0].x);
}
