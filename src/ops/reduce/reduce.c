#include <isobit/reduce.h>

#include "ops/reduce/steps.h"
#include "ops/rows.h"
#include "runtime/tensor.h"

ISO_DEFINE_ROW_OPERATORS(reduce, REDUCE_OPERATORS);

static iso_status check_sum_dtypes(iso_dtype y, iso_dtype x)
{
    const bool fits = iso_is_integer_or_bool(x)
                          ? iso_is_integer(y) && dtype_bytes(y) >= dtype_bytes(x)
                      : iso_is_complex(x) ? iso_is_complex(y)
                                          : iso_is_float(y);
    if (fits)
        return ISO_OK;
    return ISO_FAIL(ISO_ERR_DTYPE, "x is %s and the output is %s; it must be %s", iso_dtype_name(x),
                    iso_dtype_name(y),
                    iso_is_integer_or_bool(x) ? "an integer type at least as wide"
                    : iso_is_complex(x)       ? "a complex type"
                                              : "a real float type");
}

static const iso_row_operator *plan_sum(iso_rows *plan, const iso_tensor *y, const iso_tensor *x,
                                        unsigned axes)
{
    const iso_dtype y_part = iso_real_part(y->dtype);
    const iso_dtype x_part = iso_real_part(x->dtype);
    const bool wide = dtype_bytes(y_part) == 8 || dtype_bytes(x_part) == 8;
    const bool is_float = iso_is_float(y_part);
    const iso_dtype dtype = is_float ? (wide ? ISO_F64 : ISO_F32) : iso_unsigned_of(wide ? 8 : 4);
    *plan = iso_rows_plan(dtype, (const iso_tensor *[ISO_MAX_OPERANDS]){y, x}, axes);
    plan->dtypes[0] = y_part;
    plan->dtypes[1] = x_part;
    if (!is_float && dtype_bytes(x_part) == dtype_bytes(dtype)) /* the sign makes no difference */
        plan->dtypes[1] = dtype;
    if (iso_is_complex(x->dtype)) { /* each part is a row of its own */
        iso_layout_split(&plan->rows, 2);
        for (int d = 0; d < plan->row.ndim; d++)
            plan->row.dims[d].x *= 2;
    }
    if (is_float && plan->row.count && wide)
        plan->parameters.f64[0] = -0.0;
    else if (is_float && plan->row.count)
        plan->parameters.f32[0] = -0.0F;
    return is_float ? (wide ? &total_f64 : &total_f32) : (wide ? &total_u64 : &total_u32);
}

/* With `bytes`, it only gives the size of the scratch. */
static iso_status sum(iso_stream *stream, const iso_tensor *y, const iso_tensor *x, unsigned axes,
                      size_t *bytes)
{
    iso_tensor kept;
    ISO_TRY(iso_check_view(stream, "x", x));
    ISO_TRY(iso_check_view(stream, "y", y));
    ISO_TRY(check_sum_dtypes(y->dtype, x->dtype));
    ISO_TRY(iso_check_rows(x, axes));
    ISO_TRY(iso_check_reduced("y", y, x, axes, &kept));
    if (bytes) {
        *bytes = 0;
    } else {
        ISO_TRY(iso_check_input("x", x));
        ISO_TRY(iso_check_output("y", y));
        ISO_TRY(iso_check_apart("y", y, "x", x));
    }
    if (!iso_element_count(y))
        return ISO_OK;
    iso_rows plan;
    return iso_rows_run(stream, &plan, plan_sum(&plan, &kept, x, axes), bytes);
}

iso_status iso_sum(iso_stream *stream, const iso_tensor *y, const iso_tensor *x, unsigned axes)
{
    iso_begin(__func__);
    return sum(stream, y, x, axes, NULL);
}

iso_status iso_sum_workspace_size(iso_stream *stream, const iso_tensor *y, const iso_tensor *x,
                                  unsigned axes, size_t *bytes)
{
    iso_begin(__func__);
    ISO_REQUIRE(bytes);
    return sum(stream, y, x, axes, bytes);
}
