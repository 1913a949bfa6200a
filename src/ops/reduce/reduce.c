#include <isobit/reduce.h>

#include "ops/reduce/steps.h"
#include "ops/rows.h"
#include "runtime/fpmode.h"
#include "runtime/tensor.h"

#include <math.h>

ISO_DEFINE_ROW_OPERATORS(reduce, REDUCE_OPERATORS);

typedef enum reduction { SUM, MEAN, VAR, STD, NORM, MAX, MIN, ARGMAX, ARGMIN } reduction;

typedef struct call {
    reduction kind;
    const iso_tensor *y, *x;
    unsigned axes;
    double ddof;
} call;

static bool gives_index(reduction kind) { return kind == ARGMAX || kind == ARGMIN; }
static bool compares(reduction kind) { return kind == MAX || kind == MIN || gives_index(kind); }

/* Once it has passed iso_check_rows. */
static int64_t row_length(const call *c)
{
    uint64_t length = 1;
    for (int d = 0; d < c->x->ndim; d++)
        length *= c->axes >> d & 1 ? (uint64_t)c->x->shape[d] : 1;
    return (int64_t)length;
}

/* What the output must be, or NULL if it is that. */
static const char *wanted_dtype(const call *c)
{
    const iso_dtype y = c->y->dtype;
    const iso_dtype x = c->x->dtype;
    if (gives_index(c->kind))
        return y == ISO_I64 || (y == ISO_I32 && row_length(c) - 1 <= INT32_MAX)
                   ? NULL
                   : "int64, or int32 if that holds every index";
    if (compares(c->kind))
        return y == x ? NULL : "the same";
    if (iso_is_complex(x))
        return iso_is_complex(y) ? NULL : "a complex type";
    if (c->kind == SUM && !iso_is_float(x))
        return iso_is_integer(y) && dtype_bytes(y) >= dtype_bytes(x)
                   ? NULL
                   : "an integer type at least as wide";
    return iso_is_float(y) ? NULL : "a real float type";
}

static iso_status check_call(const call *c)
{
    const char *x_name = iso_dtype_name(c->x->dtype);
    if (iso_is_complex(c->x->dtype) && c->kind != SUM && c->kind != MEAN)
        return ISO_FAIL(ISO_ERR_DTYPE, "x is %s; it must be real", x_name);
    if (wanted_dtype(c))
        return ISO_FAIL(ISO_ERR_DTYPE, "x is %s and the output is %s; it must be %s", x_name,
                        iso_dtype_name(c->y->dtype), wanted_dtype(c));
    if (compares(c->kind) && !row_length(c))
        return ISO_FAIL(ISO_ERR_ARGUMENT, "x has shape %s, so there are no elements to choose from",
                        iso_shape_text(c->x).text);
    if (!isfinite(c->ddof))
        return ISO_FAIL(ISO_ERR_ARGUMENT, "ddof is %g; it must be finite", c->ddof);
    return ISO_OK;
}

static iso_rows plan_as(iso_dtype dtype, const call *c)
{
    return iso_rows_plan(dtype, (const iso_tensor *[ISO_MAX_OPERANDS]){c->y, c->x}, c->axes);
}

static const iso_row_operator *plan_integer_sum(iso_rows *plan, const call *c)
{
    const bool wide = dtype_bytes(c->y->dtype) == 8;
    *plan = plan_as(wide ? ISO_U64 : ISO_U32, c);
    if (dtype_bytes(c->x->dtype) == dtype_bytes(plan->as[1])) /* the sign makes no difference */
        plan->dtypes[1] = plan->as[1];
    return wide ? &total_u64 : &total_u32;
}

static ISO_OPAQUE void set_float_parameters(iso_rows *plan, const call *c)
{
    const double n = (double)plan->row.count;
    if (c->kind == SUM)
        iso_rows_set_parameters(plan, (double[ROW_PARAMETERS]){n > 0 ? -0.0 : 0});
    else if (c->kind == MEAN)
        iso_rows_set_parameters(plan, (double[ROW_PARAMETERS]){n > 0 ? -0.0 : NAN, n});
    else
        iso_rows_set_parameters(plan, (double[]){n, iso_rows_fraction(plan->row.count),
                                                 n > c->ddof ? n - c->ddof : 0, c->kind == STD});
}

static const iso_row_operator *plan_floats(iso_rows *plan, const call *c)
{
    const iso_dtype y_part = iso_real_part(c->y->dtype);
    const iso_dtype x_part = iso_real_part(c->x->dtype);
    const bool wide = y_part == ISO_F64 || iso_working_dtype(x_part) != ISO_F32;
    *plan = plan_as(wide ? ISO_F64 : ISO_F32, c);
    plan->dtypes[0] = y_part;
    plan->dtypes[1] = x_part;
    if (iso_is_complex(c->x->dtype)) { /* each part is a row of its own */
        iso_layout_split(&plan->rows, 2);
        for (int d = 0; d < plan->row.ndim; d++)
            plan->row.dims[d].x *= 2;
    }
    const iso_fpmode mode = iso_fpmode_standard();
    set_float_parameters(plan, c);
    iso_fpmode_set(mode);
    if (c->kind == SUM || c->kind == MEAN)
        return wide ? &total_f64 : &total_f32;
    if (c->kind == NORM)
        return wide ? &length_f64 : &length_f32;
    return wide ? &variance_f64 : &variance_f32;
}

/* Unsigned keys have the values' order, or its reverse for a minimum. */
static void set_key_parameters(iso_rows *plan, bool reversed)
{
    const bool wide = dtype_bytes(plan->as[1]) == 8;
    const bool is_float = iso_is_float(plan->as[1]);
    const uint64_t sign = UINT64_C(1) << (wide ? 63 : 31);
    const uint64_t nans_of_each_sign = is_float ? (UINT64_C(1) << (wide ? 52 : 23)) - 1 : 0;
    const uint64_t values[] = {[KEY_FLIP_IF_NEGATIVE] = is_float ? ~sign : 0,
                               [KEY_FLIP] = (iso_is_unsigned(plan->as[1]) ? 0 : sign) ^
                                            (reversed ? UINT64_MAX : 0),
                               [KEY_OFFSET] = nans_of_each_sign,
                               [KEY_LAST_NUMBER] = ~(2 * nans_of_each_sign)};
    for (int i = 0; i < ROW_PARAMETERS; i++) {
        if (wide)
            plan->parameters.u64[i] = values[i];
        else
            plan->parameters.u32[i] = (uint32_t)values[i];
    }
}

static const iso_row_operator *plan_comparison(iso_rows *plan, const call *c)
{
    const iso_dtype x = c->x->dtype;
    const bool wide = dtype_bytes(x) == 8 || (gives_index(c->kind) && row_length(c) > UINT32_MAX);
    const iso_dtype lanes = wide ? ISO_U64 : ISO_U32;
    const iso_dtype signed_lanes = wide ? ISO_I64 : ISO_I32;
    const iso_dtype float_lanes = wide ? ISO_F64 : ISO_F32;
    *plan = plan_as(iso_is_float(x) ? float_lanes : iso_is_signed(x) ? signed_lanes : lanes, c);
    set_key_parameters(plan, c->kind == MIN || c->kind == ARGMIN);
    if (!gives_index(c->kind))
        return wide ? &greatest_u64 : &greatest_u32;
    plan->as[0] = lanes;
    return wide ? &first_greatest_u64 : &first_greatest_u32;
}

/* With `bytes`, it only gives the size of the scratch. */
static iso_status reduce(iso_stream *stream, call c, size_t *bytes)
{
    iso_tensor kept;
    ISO_TRY(iso_check_view(stream, "x", c.x));
    ISO_TRY(iso_check_view(stream, "y", c.y));
    ISO_TRY(iso_check_rows(c.x, c.axes));
    ISO_TRY(check_call(&c));
    ISO_TRY(iso_check_reduced("y", c.y, c.x, c.axes, &kept));
    if (bytes) {
        *bytes = 0;
    } else {
        ISO_TRY(iso_check_input("x", c.x));
        ISO_TRY(iso_check_output("y", c.y));
        ISO_TRY(iso_check_apart("y", c.y, "x", c.x));
    }
    if (!iso_element_count(c.y))
        return ISO_OK;
    c.y = &kept;
    iso_rows plan;
    const iso_row_operator *op = compares(c.kind)             ? plan_comparison(&plan, &c)
                                 : iso_is_integer(kept.dtype) ? plan_integer_sum(&plan, &c)
                                                              : plan_floats(&plan, &c);
    return iso_rows_run(stream, &plan, op, bytes);
}

/* The last arguments are the parameters from `axes` on. */
#define DEFINE_REDUCTION(name, kind, ddof, ...)                                                    \
    iso_status iso_##name(iso_stream *stream, const iso_tensor *y, const iso_tensor *x,            \
                          __VA_ARGS__)                                                             \
    {                                                                                              \
        iso_begin(__func__);                                                                       \
        return reduce(stream, (call){kind, y, x, axes, ddof}, NULL);                               \
    }                                                                                              \
                                                                                                   \
    iso_status iso_##name##_workspace_size(iso_stream *stream, const iso_tensor *y,                \
                                           const iso_tensor *x, __VA_ARGS__, size_t *bytes)        \
    {                                                                                              \
        iso_begin(__func__);                                                                       \
        ISO_REQUIRE(bytes);                                                                        \
        return reduce(stream, (call){kind, y, x, axes, ddof}, bytes);                              \
    }

DEFINE_REDUCTION(sum, SUM, 0, unsigned axes)
DEFINE_REDUCTION(mean, MEAN, 0, unsigned axes)
DEFINE_REDUCTION(var, VAR, ddof, unsigned axes, double ddof)
DEFINE_REDUCTION(std, STD, ddof, unsigned axes, double ddof)
DEFINE_REDUCTION(norm, NORM, 0, unsigned axes)
DEFINE_REDUCTION(max, MAX, 0, unsigned axes)
DEFINE_REDUCTION(min, MIN, 0, unsigned axes)
DEFINE_REDUCTION(argmax, ARGMAX, 0, unsigned axes)
DEFINE_REDUCTION(argmin, ARGMIN, 0, unsigned axes)
