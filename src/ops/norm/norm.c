#include <isobit/norm.h>

#include "math/float_format.h"
#include "ops/norm/steps.h"
#include "ops/rows.h"
#include "runtime/fpmode.h"
#include "runtime/sizes.h"
#include "runtime/stream.h"
#include "runtime/tensor.h"

#include <string.h>

ISO_DEFINE_ROW_OPERATORS(norm, NORM_OPERATORS);

/* The outputs come first. */
enum { Y, DX, DWEIGHT, DBIAS, X, DY, WEIGHT, BIAS, TENSORS };

static const char *const names[] = {"y", "dx", "dweight", "dbias", "x", "dy", "weight", "bias"};

typedef struct call {
    bool centers, backward; /* layer_norm centers its rows */
    const iso_tensor *tensors[TENSORS];
    double eps;
} call;

static iso_status check_tensor(const iso_stream *stream, const call *c, int k)
{
    const iso_tensor *x = c->tensors[X];
    const iso_tensor *tensor = c->tensors[k];
    const bool is_required = c->backward ? k == DX || k == DY : k == Y;
    if (!tensor)
        return is_required ? ISO_FAIL(ISO_ERR_ARGUMENT, "%s is null", names[k]) : ISO_OK;
    ISO_TRY(iso_check_view(stream, names[k], tensor));
    ISO_TRY(iso_check_real_float(names[k], tensor));
    const bool one_row = k == DWEIGHT || k == DBIAS || k == WEIGHT || k == BIAS;
    if ((tensor->dtype == ISO_F64) != (x->dtype == ISO_F64) &&
        (!one_row || tensor->dtype == ISO_F64))
        return ISO_FAIL(ISO_ERR_DTYPE, "%s is %s but x is %s; convert one to the other's dtype",
                        names[k], iso_dtype_name(tensor->dtype), iso_dtype_name(x->dtype));
    const int ndim = one_row ? 1 : x->ndim;
    const int64_t *shape = x->shape + x->ndim - ndim;
    if (tensor->ndim != ndim || memcmp(tensor->shape, shape, (size_t)ndim * sizeof *shape) != 0)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "%s has shape %s; for x of shape %s it needs shape %s",
                        names[k], iso_shape_text(tensor).text, iso_shape_text(x).text,
                        iso_list_text(ndim, shape).text);
    return ISO_OK;
}

static unsigned last_axis(const iso_tensor *x) { return 1U << (x->ndim - 1); }
static bool has_columns(const call *c) { return c->tensors[DWEIGHT] || c->tensors[DBIAS]; }

static iso_status check_descriptors(const iso_stream *stream, const call *c)
{
    const iso_tensor *x = c->tensors[X];
    ISO_TRY(iso_check_view(stream, "x", x));
    ISO_TRY(iso_check_real_float("x", x));
    if (!x->ndim)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "x has no axes; it needs a last axis to normalize");
    for (int k = 0; k < TENSORS; k++)
        ISO_TRY(check_tensor(stream, c, k));
    if (has_columns(c))
        ISO_TRY(iso_check_rows(x, last_axis(x) - 1));
    if (!(c->eps >= 0 && c->eps <= format_of(iso_working_dtype(x->dtype)).max))
        return ISO_FAIL(ISO_ERR_ARGUMENT, "eps is %g; it must be at least 0, and finite in %s",
                        c->eps, iso_dtype_name(iso_working_dtype(x->dtype)));
    return iso_check_rows(x, last_axis(x));
}

static iso_status check_data(const call *c)
{
    const iso_tensor *const *tensors = c->tensors;
    for (int k = 0; k < TENSORS; k++) {
        if (!tensors[k])
            continue;
        ISO_TRY((k < X ? iso_check_output : iso_check_input)(names[k], tensors[k]));
        for (int out = 0; out < k && out < X; out++)
            if (tensors[out])
                ISO_TRY(out == Y && k == X
                            ? iso_check_same_or_apart(tensors[Y], "x", tensors[X])
                            : iso_check_apart(names[out], tensors[out], names[k], tensors[k]));
    }
    return ISO_OK;
}

static ISO_OPAQUE void set_parameters(iso_rows *plan, double eps)
{
    const int64_t n = plan->row.count;
    eps = plan->as[1] == ISO_F32 ? (float)eps : eps;
    iso_rows_set_parameters(plan, (double[]){(double)n, iso_rows_fraction(n), eps, sqrt(eps)});
}

/* Each row's record, for the gradients of the weight and the bias. */
static iso_tensor records_of(const iso_tensor *x, void *data)
{
    iso_tensor records = *x;
    records.shape[x->ndim - 1] = ROW_RECORD;
    records =
        iso_tensor_dense(data, x->device, iso_working_dtype(x->dtype), x->ndim, records.shape);
    records.shape[x->ndim - 1] = 1;
    return records;
}

/* A walk along the rows, and then perhaps one down the columns. Either may have no operator. */
typedef iso_row_walk walk;

static void plan_rows(walk *w, const call *c, const iso_tensor *records)
{
    static const iso_row_operator *const operators[2][2][2] = {
        {{&rms_f32, &rms_f64}, {&layer_f32, &layer_f64}},
        {{&rms_gradient_f32, &rms_gradient_f64}, {&layer_gradient_f32, &layer_gradient_f64}}};
    const iso_tensor *const *t = c->tensors;
    w->op = NULL;
    if (!iso_element_count(t[X]))
        return;
    w->op = operators[c->backward][c->centers][t[X]->dtype == ISO_F64];
    const iso_tensor *views[] = {t[c->backward ? DX : Y], t[X], t[DY], t[WEIGHT],
                                 has_columns(c) ? records : t[BIAS]};
    w->plan = iso_rows_plan(iso_working_dtype(t[X]->dtype), views, last_axis(t[X]));
    const iso_fpmode mode = iso_fpmode_standard();
    set_parameters(&w->plan, c->eps);
    iso_fpmode_set(mode);
}

static void plan_columns(walk *w, const call *c, const iso_tensor *records)
{
    const iso_tensor *const *t = c->tensors;
    w->op = NULL;
    if (!has_columns(c) || !t[X]->shape[t[X]->ndim - 1])
        return;
    w->op = t[X]->dtype == ISO_F64 ? &weight_gradient_f64 : &weight_gradient_f32;
    const iso_tensor *views[] = {t[DWEIGHT], t[X], t[DY], records, t[DBIAS]};
    w->plan = iso_rows_plan(records->dtype, views, last_axis(t[X]) - 1);
    iso_rows_set_parameters(&w->plan, (double[ROW_PARAMETERS]){w->plan.row.count ? -0.0 : 0});
}

/* Gives the bytes of scratch that the two walks take in turn. */
static size_t plan_walks(const iso_stream *stream, walk *walks, const call *c, void *records)
{
    const iso_tensor view = records_of(c->tensors[X], records);
    plan_rows(&walks[0], c, &view);
    plan_columns(&walks[1], c, &view);
    int64_t bytes = (int64_t)iso_rows_together_workspace(stream, walks);
    for (const walk *w = walks; w < walks + 2; w++)
        if (w->op)
            bytes = max_i64(bytes, (int64_t)iso_rows_workspace(stream, &w->plan, w->op));
    return (size_t)bytes;
}

/* With `bytes`, it only gives the size of the scratch. The records follow the walks' own. */
static iso_status run(iso_stream *stream, const call *c, size_t *bytes)
{
    ISO_TRY(check_descriptors(stream, c));
    if (!bytes)
        ISO_TRY(check_data(c));
    walk walks[2];
    size_t needed = plan_walks(stream, walks, c, NULL);
    const size_t records = (size_t)round_up((int64_t)needed, 16);
    if (walks[1].op)
        needed = records +
                 (size_t)walks[1].plan.row.count * ROW_RECORD * iso_dtype_size(walks[1].plan.as[1]);
    if (bytes) {
        *bytes = needed;
        return ISO_OK;
    }
    if (walks[1].op && stream->device.kind != ISO_CPU) /* so that a failure leaves dx as it was */
        ISO_TRY(iso_gpu_load_rows(stream, &walks[1].op->gpu));
    iso_hold hold;
    ISO_TRY(iso_hold_begin(&hold, stream, needed));
    if (walks[1].op && needed)
        plan_walks(stream, walks, c, (char *)hold.scratch + records);
    if (iso_rows_run_together(stream, walks, hold.scratch))
        return iso_hold_end(&hold, ISO_OK);
    iso_status status = ISO_OK;
    for (const walk *w = walks; w < walks + 2 && status == ISO_OK; w++)
        if (w->op)
            status = iso_rows_run_held(stream, &w->plan, w->op, hold.scratch);
    return iso_hold_end(&hold, status);
}

static iso_status measure(iso_stream *stream, const call *c, size_t *bytes)
{
    ISO_REQUIRE(bytes);
    return run(stream, c, bytes);
}

iso_status iso_layer_norm(iso_stream *stream, const iso_tensor *y, const iso_tensor *x,
                          const iso_tensor *weight, const iso_tensor *bias, double eps)
{
    iso_begin(__func__);
    return run(stream, &(call){true, false, {y, [X] = x, [WEIGHT] = weight, bias}, eps}, NULL);
}

iso_status iso_layer_norm_workspace_size(iso_stream *stream, const iso_tensor *y,
                                         const iso_tensor *x, const iso_tensor *weight,
                                         const iso_tensor *bias, double eps, size_t *bytes)
{
    iso_begin(__func__);
    return measure(stream, &(call){true, false, {y, [X] = x, [WEIGHT] = weight, bias}, eps}, bytes);
}

iso_status iso_rms_norm(iso_stream *stream, const iso_tensor *y, const iso_tensor *x,
                        const iso_tensor *weight, double eps)
{
    iso_begin(__func__);
    return run(stream, &(call){false, false, {y, [X] = x, [WEIGHT] = weight}, eps}, NULL);
}

iso_status iso_rms_norm_workspace_size(iso_stream *stream, const iso_tensor *y, const iso_tensor *x,
                                       const iso_tensor *weight, double eps, size_t *bytes)
{
    iso_begin(__func__);
    return measure(stream, &(call){false, false, {y, [X] = x, [WEIGHT] = weight}, eps}, bytes);
}

iso_status iso_layer_norm_backward(iso_stream *stream, const iso_tensor *dx,
                                   const iso_tensor *dweight, const iso_tensor *dbias,
                                   const iso_tensor *dy, const iso_tensor *x,
                                   const iso_tensor *weight, double eps)
{
    iso_begin(__func__);
    return run(stream, &(call){true, true, {[DX] = dx, dweight, dbias, x, dy, weight}, eps}, NULL);
}

iso_status iso_layer_norm_backward_workspace_size(iso_stream *stream, const iso_tensor *dx,
                                                  const iso_tensor *dweight,
                                                  const iso_tensor *dbias, const iso_tensor *dy,
                                                  const iso_tensor *x, const iso_tensor *weight,
                                                  double eps, size_t *bytes)
{
    iso_begin(__func__);
    return measure(stream, &(call){true, true, {[DX] = dx, dweight, dbias, x, dy, weight}, eps},
                   bytes);
}

iso_status iso_rms_norm_backward(iso_stream *stream, const iso_tensor *dx,
                                 const iso_tensor *dweight, const iso_tensor *dy,
                                 const iso_tensor *x, const iso_tensor *weight, double eps)
{
    iso_begin(__func__);
    return run(stream, &(call){false, true, {[DX] = dx, dweight, NULL, x, dy, weight}, eps}, NULL);
}

iso_status iso_rms_norm_backward_workspace_size(iso_stream *stream, const iso_tensor *dx,
                                                const iso_tensor *dweight, const iso_tensor *dy,
                                                const iso_tensor *x, const iso_tensor *weight,
                                                double eps, size_t *bytes)
{
    iso_begin(__func__);
    return measure(stream, &(call){false, true, {[DX] = dx, dweight, NULL, x, dy, weight}, eps},
                   bytes);
}
