#include <isobit/scan.h>

#include "runtime/layout.h"
#include "runtime/stream.h"
#include "runtime/tensor.h"

static iso_status check(const iso_stream *stream, const iso_tensor *y, const iso_tensor *x,
                        int axis, unsigned flags)
{
    ISO_TRY(iso_check_view(stream, "x", x));
    ISO_TRY(iso_check_view(stream, "y", y));
    ISO_TRY(iso_check_dtype("x", x, ISO_F32));
    ISO_TRY(iso_check_dtype("y", y, ISO_F32));
    ISO_TRY(iso_check_same_shape(y, x));
    const int axes = x->ndim ? x->ndim : 1; /* a scalar is one line of one value */
    if (axis < -axes || axis >= axes)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "axis is %d; shape %s has axes %d to %d", axis,
                        iso_shape_text(x).text, -axes, axes - 1);
    if (flags & ~(unsigned)(ISO_SCAN_EXCLUSIVE | ISO_SCAN_REVERSE))
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "flags is %#x; only ISO_SCAN_EXCLUSIVE and ISO_SCAN_REVERSE may be set",
                        flags);
    return ISO_OK;
}

static iso_scan_plan make_plan(const iso_tensor *y, const iso_tensor *x, int axis, unsigned flags)
{
    if (axis < 0)
        axis += x->ndim;
    iso_scan_plan plan = {.lines = iso_layout_by_memory(y, x, axis),
                          .axis = {1, 1, 1},
                          .exclusive = flags & ISO_SCAN_EXCLUSIVE};
    if (x->ndim && x->shape[axis] > 1)
        plan.axis = (iso_dim){x->shape[axis], y->strides[axis], x->strides[axis]};
    if (flags & ISO_SCAN_REVERSE)
        iso_layout_flip(&plan.lines, &plan.axis, iso_dtype_size(y->dtype),
                        iso_dtype_size(x->dtype));
    return plan;
}

iso_status iso_cumsum(iso_stream *stream, const iso_tensor *y, const iso_tensor *x, int axis,
                      unsigned flags)
{
    iso_begin(__func__);
    ISO_TRY(check(stream, y, x, axis, flags));
    ISO_TRY(iso_check_in_place_or_apart(y, x));
    if (!iso_element_count(y))
        return ISO_OK;
    const iso_scan_plan plan = make_plan(y, x, axis, flags);
    return stream->backend->scan(stream, &plan);
}

iso_status iso_cumsum_workspace_size(iso_stream *stream, const iso_tensor *y, const iso_tensor *x,
                                     int axis, unsigned flags, size_t *bytes)
{
    iso_begin(__func__);
    ISO_TRY(check(stream, y, x, axis, flags));
    ISO_REQUIRE(bytes);
    if (!iso_element_count(y)) {
        *bytes = 0;
        return ISO_OK;
    }
    const iso_scan_plan plan = make_plan(y, x, axis, flags);
    return stream->backend->scan_workspace(&plan, bytes);
}
