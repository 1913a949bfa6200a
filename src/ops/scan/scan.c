#include <isobit/scan.h>

#include "ops/scan/backend.h"
#include "runtime/tensor.h"

static iso_status check_dtypes(iso_dtype y, iso_dtype x)
{
    const bool same_kind = iso_is_integer_or_bool(y) == iso_is_integer_or_bool(x) &&
                           iso_is_complex(y) == iso_is_complex(x);
    const bool holds = y == x || iso_dtype_size(y) + iso_is_integer_or_bool(y) > iso_dtype_size(x);
    if (same_kind && holds && y != ISO_BOOL)
        return ISO_OK;
    return ISO_FAIL(ISO_ERR_DTYPE, "x is %s and the output is %s; it must be %s", iso_dtype_name(x),
                    iso_dtype_name(y),
                    iso_is_integer_or_bool(x) ? "an integer type at least as wide"
                    : iso_is_complex(x)       ? "the same or a wider complex type"
                                              : "the same or a wider float type");
}

static iso_status check(const iso_stream *stream, const iso_tensor *y, const iso_tensor *x,
                        int axis, unsigned flags)
{
    ISO_TRY(iso_check_view(stream, "x", x));
    ISO_TRY(iso_check_view(stream, "y", y));
    ISO_TRY(check_dtypes(y->dtype, x->dtype));
    ISO_TRY(iso_check_same_shape(y, x));
    ISO_TRY(iso_check_axis(x, axis));
    if (flags & ~(unsigned)(ISO_SCAN_EXCLUSIVE | ISO_SCAN_REVERSE))
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "flags is %#x; only ISO_SCAN_EXCLUSIVE and ISO_SCAN_REVERSE may be set",
                        flags);
    return ISO_OK;
}

/* A complex tensor is a real one with a fastest axis of 2. */
static void split_parts(iso_scan_plan *plan)
{
    iso_layout_split(&plan->lines, 2);
    plan->axis.y *= 2;
    plan->axis.x *= 2;
    plan->y_dtype = iso_real_part(plan->y_dtype);
    plan->x_dtype = iso_real_part(plan->x_dtype);
}

static iso_scan_plan make_plan(const iso_tensor *y, const iso_tensor *x, int axis, unsigned flags)
{
    if (axis < 0)
        axis += x->ndim;
    const iso_tensor *const views[] = {y, x};
    iso_scan_plan plan = {.lines = iso_layout_by_memory(2, views, x->ndim ? ~(1U << axis) : 0),
                          .axis = iso_dim_of(1, 1, 1),
                          .y_dtype = y->dtype,
                          .x_dtype = x->dtype,
                          .exclusive = flags & ISO_SCAN_EXCLUSIVE};
    if (x->ndim && x->shape[axis] > 1)
        plan.axis = iso_dim_of(x->shape[axis], y->strides[axis], x->strides[axis]);
    if (flags & ISO_SCAN_REVERSE)
        iso_layout_flip(&plan.lines, &plan.axis, views);
    if (iso_is_complex(y->dtype))
        split_parts(&plan);
    const bool wide = iso_dtype_size(plan.y_dtype) == 8;
    plan.sum =
        iso_is_integer_or_bool(y->dtype) ? (wide ? ISO_U64 : ISO_U32) : (wide ? ISO_F64 : ISO_F32);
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
    return ISO_BACKEND(iso_scan_backend, stream->device)->run(stream, &plan);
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
    return ISO_BACKEND(iso_scan_backend, stream->device)->workspace(&plan, bytes);
}
