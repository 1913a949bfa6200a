#include <isobit/sample.h>

#include "lanes/host.h"
#include "ops/sample/backend.h"
#include "ops/sample/scalars.h"
#include "runtime/fpmode.h"
#include "runtime/tensor.h"

/* In the order of the plan's two layouts, which both start with the tokens. */
enum { TOKENS, LOGITS, LOGPROBS, KEYS, POSITIONS, TEMPERATURE, TOP_K, TOP_P, MIN_P, OPERANDS };

static const char *const names[] = {"tokens",      "logits", "logprobs", "keys", "positions",
                                    "temperature", "top_k",  "top_p",    "min_p"};

static bool is_scalar(const iso_tensor *view)
{
    return view->device.kind == ISO_CPU && !view->ndim;
}
static bool is_real(int operand) { return operand >= TEMPERATURE && operand != TOP_K; }

static iso_status check_outputs(const iso_stream *stream, const iso_tensor *const *views)
{
    const iso_tensor *logits = views[LOGITS];
    const iso_tensor *tokens = views[TOKENS];
    ISO_TRY(iso_check_view(stream, "logits", logits));
    ISO_TRY(iso_check_real_float("logits", logits));
    if (!logits->ndim || logits->shape[logits->ndim - 1] > SAMPLE_MOST_LOGITS)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "logits has shape %s; it must have a last axis, of at most %d logits",
                        iso_shape_text(logits).text, SAMPLE_MOST_LOGITS);
    ISO_TRY(iso_check_view(stream, "tokens", tokens));
    if (tokens->dtype != ISO_I32 && tokens->dtype != ISO_I64)
        return ISO_FAIL(ISO_ERR_DTYPE, "tokens is %s; it must be int32 or int64",
                        iso_dtype_name(tokens->dtype));
    if (views[LOGPROBS]) {
        ISO_TRY(iso_check_view(stream, "logprobs", views[LOGPROBS]));
        ISO_TRY(iso_check_dtype("logprobs", views[LOGPROBS], ISO_F32));
    }
    iso_tensor rows = *logits;
    rows.ndim--;
    for (int k = TOKENS; k <= LOGPROBS; k++)
        if (k != LOGITS && views[k] && !iso_same_shape(views[k], &rows))
            return ISO_FAIL(ISO_ERR_ARGUMENT, "%s has shape %s; for logits of %s, it must be %s",
                            names[k], iso_shape_text(views[k]).text, iso_shape_text(logits).text,
                            iso_shape_text(&rows).text);
    return ISO_OK;
}

static iso_status check_parameter(const iso_stream *stream, int operand, const iso_tensor *view,
                                  const iso_tensor *tokens)
{
    const char *name = names[operand];
    ISO_TRY(iso_check_descriptor(name, view));
    if (!is_scalar(view))
        ISO_TRY(iso_check_view(stream, name, view));
    if (!iso_is_integer(view->dtype) && !(is_real(operand) && iso_is_float(view->dtype)))
        return ISO_FAIL(ISO_ERR_DTYPE, "%s is %s; it must have an integer%s dtype", name,
                        iso_dtype_name(view->dtype), is_real(operand) ? " or real float" : "");
    bool fits = view->ndim <= tokens->ndim;
    for (int d = 0; fits && d < view->ndim; d++)
        fits =
            view->shape[d] == 1 || view->shape[d] == tokens->shape[tokens->ndim - view->ndim + d];
    if (!fits)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "%s has shape %s; it must broadcast to %s, which is one for each row", name,
                        iso_shape_text(view).text, iso_shape_text(tokens).text);
    return ISO_OK;
}

static iso_status check_views(const iso_stream *stream, const iso_tensor *const *views)
{
    ISO_REQUIRE(stream);
    ISO_TRY(check_outputs(stream, views));
    const iso_tensor *keys = views[KEYS];
    ISO_REQUIRE(keys);
    for (int k = KEYS; k < OPERANDS; k++)
        if (views[k])
            ISO_TRY(check_parameter(stream, k, views[k], views[TOKENS]));
    return ISO_OK;
}

static iso_status check_data(const iso_tensor *const *views)
{
    for (int k = 0; k < OPERANDS; k++)
        if (views[k])
            ISO_TRY((k == TOKENS || k == LOGPROBS ? iso_check_output : iso_check_input)(names[k],
                                                                                        views[k]));
    for (int k = TOKENS + 1; k < OPERANDS; k++) {
        if (!views[k] || !iso_same_device(views[k]->device, views[TOKENS]->device))
            continue;
        ISO_TRY(iso_check_apart("tokens", views[TOKENS], names[k], views[k]));
        if (views[LOGPROBS] && k != LOGPROBS)
            ISO_TRY(iso_check_apart("logprobs", views[LOGPROBS], names[k], views[k]));
    }
    return ISO_OK;
}

/* Takes the tokens, and the four operands from `first` on. */
static void lay_out(iso_sample_operands *to, const iso_tensor *const *views, int first)
{
    static const iso_tensor absent = {.dtype = ISO_U8};
    const iso_tensor *listed[ISO_MAX_OPERANDS] = {views[TOKENS]};
    to->dtypes[0] = views[TOKENS]->dtype;
    for (int k = 1, operand = first; k < ISO_MAX_OPERANDS; k++, operand++) {
        const iso_tensor *view = views[operand];
        const bool scalar = view && operand >= KEYS && is_scalar(view);
        listed[k] = view && !scalar ? view : &absent;
        to->dtypes[k] = view ? view->dtype : absent.dtype;
        to->scalars[k] = scalar ? element_bits(view->data, view->dtype)
                                : operand == TEMPERATURE || operand == TOP_P;
    }
    to->layout = iso_layout_by_index(ISO_MAX_OPERANDS, listed, ISO_ALL_AXES);
}

static iso_row_form form_of(const iso_tensor *logits)
{
    const int64_t length = logits->shape[logits->ndim - 1];
    return (iso_row_form){length, length > 1 ? logits->strides[logits->ndim - 1] : 1,
                          logits->dtype};
}

/* Checks the scalars, and finds from them whether any row may need ranking. */
static iso_status read_scalars(iso_sample_plan *plan)
{
    const iso_sample_operands *cuts = &plan->cuts;
    for (int k = SAMPLE_TEMPERATURE; k <= SAMPLE_MIN_P; k++) {
        if (cuts->layout.data[k]) {
            plan->may_rank |= k == SAMPLE_TOP_K || k == SAMPLE_TOP_P;
            continue;
        }
        if (k == SAMPLE_TOP_K) {
            const uint64_t top_k = integer_operand(cuts, k, 0);
            if (!is_top_k(cuts->dtypes[k], top_k))
                return ISO_FAIL(ISO_ERR_ARGUMENT,
                                "top_k is %" PRId64 "; it must be positive, or 0 for no cut",
                                (int64_t)top_k);
            plan->may_rank |= top_k > 1;
            continue;
        }
        const float value = real_operand(cuts, k, 0);
        if (!(k == SAMPLE_TEMPERATURE ? is_temperature : is_probability)(value))
            return ISO_FAIL(ISO_ERR_ARGUMENT, "%s is %.9g in float32; it must be %s",
                            names[TEMPERATURE + k - SAMPLE_TEMPERATURE], value,
                            k == SAMPLE_TEMPERATURE ? "finite and at least 0" : "from 0 to 1");
        plan->may_rank |= k == SAMPLE_TOP_P && value < 1;
    }
    return ISO_OK;
}

iso_status iso_sample(iso_stream *stream, const iso_tensor *tokens, const iso_tensor *logprobs,
                      const iso_tensor *logits, const iso_tensor *keys, const iso_tensor *positions,
                      const iso_tensor *temperature, const iso_tensor *top_k,
                      const iso_tensor *top_p, const iso_tensor *min_p)
{
    iso_begin(__func__);
    const iso_tensor *views[] = {tokens,      logits, logprobs, keys, positions,
                                 temperature, top_k,  top_p,    min_p};
    ISO_TRY(check_views(stream, views));
    ISO_TRY(check_data(views));
    iso_sample_plan plan = {.form = form_of(logits)};
    iso_tensor rows = *logits;
    rows.ndim--;
    views[LOGITS] = plan.form.length ? &rows : NULL;
    for (int k = KEYS; k < OPERANDS; k++) /* an empty array is no scalar, though it has no data */
        views[k] = views[k] && iso_element_count(views[k]) ? views[k] : NULL;
    lay_out(&plan.rows, views, LOGITS);
    lay_out(&plan.cuts, views, TEMPERATURE);
    const iso_fpmode saved = iso_fpmode_standard();
    const iso_status status = read_scalars(&plan);
    iso_fpmode_set(saved);
    if (status != ISO_OK || !iso_element_count(tokens))
        return status;
    return ISO_BACKEND(iso_sample_backend, stream->device)->sample(stream, &plan);
}

iso_status iso_sample_workspace_size(iso_stream *stream, const iso_tensor *tokens,
                                     const iso_tensor *logprobs, const iso_tensor *logits,
                                     const iso_tensor *keys, const iso_tensor *positions,
                                     const iso_tensor *temperature, const iso_tensor *top_k,
                                     const iso_tensor *top_p, const iso_tensor *min_p,
                                     size_t *bytes)
{
    iso_begin(__func__);
    ISO_TRY(check_views(stream, (const iso_tensor *[]){tokens, logits, logprobs, keys, positions,
                                                       temperature, top_k, top_p, min_p}));
    ISO_REQUIRE(bytes);
    const iso_sample_plan plan = {.rows.layout.count = iso_element_count(tokens),
                                  .form = form_of(logits)};
    *bytes = plan.rows.layout.count
                 ? ISO_BACKEND(iso_sample_backend, stream->device)->sample_workspace(&plan)
                 : 0;
    return ISO_OK;
}
