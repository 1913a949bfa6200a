#include <isobit/softmax.h>

#include "ops/rows.h"
#include "ops/softmax/steps.h"
#include "runtime/sizes.h"
#include "runtime/tensor.h"

ISO_DEFINE_ROW_OPERATORS(softmax, SOFTMAX_OPERATORS);

/* The places of the engine's operands. The output and the first input are always there. */
enum { OUTPUT, FIRST, SECOND, TARGETS = ROW_FIRST_EXTRA, DLOSS };

typedef struct call {
    const iso_row_operator *f32, *f64;
    const char *names[ISO_MAX_OPERANDS]; /* null where there is no operand */
    const iso_tensor *views[ISO_MAX_OPERANDS];
    int64_t ignore_index;
    unsigned axes;
    iso_tensor kept[ISO_MAX_OPERANDS]; /* each view, with as many axes as the first input */
    iso_dtype working;
} call;

static bool is_per_row(const call *c, int k)
{
    return k == OUTPUT ? !c->f32->steps->maps : k >= TARGETS;
}

static iso_status check_shape(call *c, int k)
{
    const iso_tensor *view = c->views[k];
    const iso_tensor *first = c->views[FIRST];
    if (is_per_row(c, k))
        return iso_check_reduced(c->names[k], view, first, c->axes, &c->kept[k]);
    c->kept[k] = *view;
    if (!iso_same_shape(view, first))
        return ISO_FAIL(ISO_ERR_ARGUMENT, "%s has shape %s but %s has shape %s", c->names[k],
                        iso_shape_text(view).text, c->names[FIRST], iso_shape_text(first).text);
    return ISO_OK;
}

static iso_status check_dtype(call *c, int k)
{
    const iso_dtype dtype = c->views[k]->dtype;
    const iso_dtype output = c->views[OUTPUT]->dtype;
    if (k == TARGETS)
        return iso_is_integer(dtype) ? ISO_OK
                                     : ISO_FAIL(ISO_ERR_DTYPE,
                                                "targets is %s; it must hold integers, each "
                                                "the index of a class",
                                                iso_dtype_name(dtype));
    ISO_TRY(iso_check_real_float(c->names[k], c->views[k]));
    if (dtype != ISO_F64)
        return ISO_OK;
    c->working = ISO_F64;
    if (output != ISO_F64 && !is_per_row(c, OUTPUT))
        return ISO_FAIL(ISO_ERR_DTYPE, "%s is float64 and the output %s is %s; it must be float64",
                        c->names[k], c->names[OUTPUT], iso_dtype_name(output));
    return ISO_OK;
}

static iso_status check_descriptors(const iso_stream *stream, call *c)
{
    c->working = ISO_F32;
    for (int k = ISO_MAX_OPERANDS - 1; k >= 0; k--)
        if (c->names[k])
            ISO_TRY(iso_check_view(stream, c->names[k], c->views[k]));
    ISO_TRY(iso_check_rows(c->views[FIRST], c->axes));
    for (int k = ISO_MAX_OPERANDS - 1; k >= 0; k--) {
        if (c->names[k]) {
            ISO_TRY(check_dtype(c, k));
            ISO_TRY(check_shape(c, k));
        }
    }
    return ISO_OK;
}

static iso_status check_data(const call *c)
{
    const iso_tensor *output = c->views[OUTPUT];
    ISO_TRY(iso_check_output(c->names[OUTPUT], output));
    for (int k = FIRST; k < ISO_MAX_OPERANDS; k++) {
        if (!c->names[k])
            continue;
        ISO_TRY(iso_check_input(c->names[k], c->views[k]));
        if (is_per_row(c, OUTPUT) || is_per_row(c, k) || !iso_same_view(output, c->views[k]))
            ISO_TRY(iso_check_apart(c->names[OUTPUT], output, c->names[k], c->views[k]));
    }
    return ISO_OK;
}

static iso_rows plan_rows(const call *c)
{
    const iso_tensor *views[ISO_MAX_OPERANDS];
    for (int k = 0; k < ISO_MAX_OPERANDS; k++)
        views[k] = c->names[k] ? &c->kept[k] : NULL;
    iso_rows plan = iso_rows_plan(c->working, views, c->axes);
    plan.as[TARGETS] = iso_unsigned_of(dtype_bytes(c->working));
    return plan;
}

static iso_rows plan_classes(const call *c, const iso_tensor *classes, int64_t count)
{
    const iso_tensor *targets = &c->kept[TARGETS];
    iso_rows plan =
        iso_rows_plan(ISO_U64, (const iso_tensor *[ISO_MAX_OPERANDS]){classes, targets}, 0);
    const bool can_match = iso_is_signed(targets->dtype) || c->ignore_index >= 0;
    plan.parameters.u64[TARGET_CLASSES] = (uint64_t)count;
    plan.parameters.u64[TARGET_IGNORE_INDEX] = (uint64_t)c->ignore_index;
    plan.parameters.u64[TARGET_IF_IGNORED] = can_match ? CLASS_IGNORED : CLASS_OUT_OF_RANGE;
    return plan;
}

/* The targets become classes first, which lie in the scratch after the engine's own. */
static iso_status run_with_targets(iso_stream *stream, call *c, const iso_row_operator *op,
                                   size_t *bytes)
{
    const iso_tensor *targets = &c->kept[TARGETS];
    iso_tensor classes =
        iso_tensor_dense(NULL, targets->device, ISO_U32, targets->ndim, targets->shape);
    const int64_t count = iso_element_count(c->views[FIRST]) / iso_element_count(targets);
    if (count > MOST_CLASSES)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "logits has shape %s; a row can have at most 2^31 classes",
                        iso_shape_text(c->views[FIRST]).text);
    call checked = *c;
    checked.kept[TARGETS] = classes;
    iso_rows plan = plan_rows(&checked);
    const size_t own = (size_t)round_up((int64_t)iso_rows_workspace(stream, &plan, op), 16);
    const size_t needed = own + (size_t)iso_element_count(&classes) * sizeof(uint32_t);
    if (bytes) {
        *bytes = needed;
        return ISO_OK;
    }
    iso_hold hold;
    ISO_TRY(iso_hold_begin(&hold, stream, needed));
    classes.data = checked.kept[TARGETS].data = (char *)hold.scratch + own;
    plan = plan_classes(c, &classes, count);
    iso_status status = iso_rows_run_held(stream, &plan, &target_class_u64, NULL);
    plan = plan_rows(&checked);
    if (status == ISO_OK)
        status = iso_rows_run_held(stream, &plan, op, hold.scratch);
    return iso_hold_end(&hold, status);
}

/* With `bytes`, this and all that follow only give the size of the scratch. */
static iso_status run(iso_stream *stream, call *c, size_t *bytes)
{
    ISO_TRY(check_descriptors(stream, c));
    if (bytes)
        *bytes = 0;
    else
        ISO_TRY(check_data(c));
    if (!iso_element_count(c->views[OUTPUT]))
        return ISO_OK;
    const iso_row_operator *op = c->working == ISO_F64 ? c->f64 : c->f32;
    if (c->names[TARGETS])
        return run_with_targets(stream, c, op, bytes);
    const iso_rows plan = plan_rows(c);
    return iso_rows_run(stream, &plan, op, bytes);
}

static iso_status run_along(iso_stream *stream, call *c, int axis, size_t *bytes)
{
    const iso_tensor *first = c->views[FIRST];
    ISO_TRY(iso_check_descriptor(c->names[FIRST], first));
    ISO_TRY(iso_check_axis(first, axis));
    c->axes = first->ndim ? 1U << (axis < 0 ? axis + first->ndim : axis) : 0;
    return run(stream, c, bytes);
}

/* The start of each operator's call. */
#define UNARY(name) &name##_f32, &name##_f64, {"y", "x"}, .views = {y, x}
#define BACKWARD(name) &name##_f32, &name##_f64, {"dx", "y", "dy"}, .views = {dx, y, dy}
#define LOSS                                                                                       \
    &cross_entropy_f32, &cross_entropy_f64, {"loss", "logits", NULL, "targets"},                   \
        .views = {loss, logits, NULL, targets}, ignore_index
#define LOSS_BACKWARD                                                                              \
    &cross_entropy_backward_f32, &cross_entropy_backward_f64,                                      \
        {"dlogits", "logits", NULL, "targets", "dloss"},                                           \
        .views = {dlogits, logits, NULL, targets, dloss}, ignore_index

iso_status iso_softmax(iso_stream *stream, const iso_tensor *y, const iso_tensor *x, int axis)
{
    iso_begin(__func__);
    return run_along(stream, &(call){UNARY(softmax)}, axis, NULL);
}

iso_status iso_softmax_workspace_size(iso_stream *stream, const iso_tensor *y, const iso_tensor *x,
                                      int axis, size_t *bytes)
{
    iso_begin(__func__);
    ISO_REQUIRE(bytes);
    return run_along(stream, &(call){UNARY(softmax)}, axis, bytes);
}

iso_status iso_log_softmax(iso_stream *stream, const iso_tensor *y, const iso_tensor *x, int axis)
{
    iso_begin(__func__);
    return run_along(stream, &(call){UNARY(log_softmax)}, axis, NULL);
}

iso_status iso_log_softmax_workspace_size(iso_stream *stream, const iso_tensor *y,
                                          const iso_tensor *x, int axis, size_t *bytes)
{
    iso_begin(__func__);
    ISO_REQUIRE(bytes);
    return run_along(stream, &(call){UNARY(log_softmax)}, axis, bytes);
}

iso_status iso_logsumexp(iso_stream *stream, const iso_tensor *y, const iso_tensor *x,
                         unsigned axes)
{
    iso_begin(__func__);
    return run(stream, &(call){UNARY(logsumexp), .axes = axes}, NULL);
}

iso_status iso_logsumexp_workspace_size(iso_stream *stream, const iso_tensor *y,
                                        const iso_tensor *x, unsigned axes, size_t *bytes)
{
    iso_begin(__func__);
    ISO_REQUIRE(bytes);
    return run(stream, &(call){UNARY(logsumexp), .axes = axes}, bytes);
}

iso_status iso_cross_entropy(iso_stream *stream, const iso_tensor *loss, const iso_tensor *logits,
                             const iso_tensor *targets, int axis, int64_t ignore_index)
{
    iso_begin(__func__);
    return run_along(stream, &(call){LOSS}, axis, NULL);
}

iso_status iso_cross_entropy_workspace_size(iso_stream *stream, const iso_tensor *loss,
                                            const iso_tensor *logits, const iso_tensor *targets,
                                            int axis, int64_t ignore_index, size_t *bytes)
{
    iso_begin(__func__);
    ISO_REQUIRE(bytes);
    return run_along(stream, &(call){LOSS}, axis, bytes);
}

iso_status iso_softmax_backward(iso_stream *stream, const iso_tensor *dx, const iso_tensor *dy,
                                const iso_tensor *y, int axis)
{
    iso_begin(__func__);
    return run_along(stream, &(call){BACKWARD(softmax_backward)}, axis, NULL);
}

iso_status iso_softmax_backward_workspace_size(iso_stream *stream, const iso_tensor *dx,
                                               const iso_tensor *dy, const iso_tensor *y, int axis,
                                               size_t *bytes)
{
    iso_begin(__func__);
    ISO_REQUIRE(bytes);
    return run_along(stream, &(call){BACKWARD(softmax_backward)}, axis, bytes);
}

iso_status iso_log_softmax_backward(iso_stream *stream, const iso_tensor *dx, const iso_tensor *dy,
                                    const iso_tensor *y, int axis)
{
    iso_begin(__func__);
    return run_along(stream, &(call){BACKWARD(log_softmax_backward)}, axis, NULL);
}

iso_status iso_log_softmax_backward_workspace_size(iso_stream *stream, const iso_tensor *dx,
                                                   const iso_tensor *dy, const iso_tensor *y,
                                                   int axis, size_t *bytes)
{
    iso_begin(__func__);
    ISO_REQUIRE(bytes);
    return run_along(stream, &(call){BACKWARD(log_softmax_backward)}, axis, bytes);
}

iso_status iso_cross_entropy_backward(iso_stream *stream, const iso_tensor *dlogits,
                                      const iso_tensor *dloss, const iso_tensor *logits,
                                      const iso_tensor *targets, int axis, int64_t ignore_index)
{
    iso_begin(__func__);
    return run_along(stream, &(call){LOSS_BACKWARD}, axis, NULL);
}

iso_status iso_cross_entropy_backward_workspace_size(iso_stream *stream, const iso_tensor *dlogits,
                                                     const iso_tensor *dloss,
                                                     const iso_tensor *logits,
                                                     const iso_tensor *targets, int axis,
                                                     int64_t ignore_index, size_t *bytes)
{
    iso_begin(__func__);
    ISO_REQUIRE(bytes);
    return run_along(stream, &(call){LOSS_BACKWARD}, axis, bytes);
}
