#include <isobit/attention.h>

#include "ops/attention/backend.h"
#include "runtime/sized.h"
#include "runtime/sizes.h"
#include "runtime/tensor.h"

#include <float.h>
#include <math.h>

/* The tensors of a call. Each may be null, unless the checks require it. */
enum { Y, LSE, DQ, DK, DV, DMASK, Q, K, V, MASK, STARTS, LENGTHS, PAGES, DY, DLSE, TENSORS };

static const char *const names[TENSORS] = {"y",      "lse",     "dq",    "dk", "dv",
                                           "dmask",  "q",       "k",     "v",  "mask",
                                           "starts", "lengths", "pages", "dy", "dlse"};

typedef struct call {
    const iso_tensor *tensors[TENSORS];
    iso_attention_options options;
    double scale;
    int64_t slots;
    bool backward;
    bool has_data; /* false for a workspace query */
} call;

static iso_status check_shape(const call *c, int which, int ndim, const int64_t *shape)
{
    const iso_tensor *t = c->tensors[which];
    const iso_tensor expected = iso_tensor_dense(NULL, (iso_device){0}, ISO_F32, ndim, shape);
    if (t && !iso_same_shape(t, &expected))
        return ISO_FAIL(ISO_ERR_ARGUMENT, "%s has shape %s; for q %s and k %s, it must be %s",
                        names[which], iso_shape_text(t).text, iso_shape_text(c->tensors[Q]).text,
                        iso_shape_text(c->tensors[K]).text, iso_shape_text(&expected).text);
    return ISO_OK;
}

static iso_status check_factor(const call *c, int which)
{
    const iso_tensor *t = c->tensors[which];
    if (t->ndim != 4)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "%s has shape %s; it must be (batch, heads, length, size)", names[which],
                        iso_shape_text(t).text);
    if (t->shape[3] < 1 || t->shape[3] > ATTENTION_MAX_SIZE || t->shape[2] > ATTENTION_MAX_LENGTH)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "%s has shape %s; a head's size is from 1 to %d, and its length is at most "
                        "2^30",
                        names[which], iso_shape_text(t).text, ATTENTION_MAX_SIZE);
    return iso_check_dtype(names[which], t, c->tensors[Q]->dtype);
}

/* Counts the slots. */
static iso_status check_cache(call *c)
{
    const int64_t *q = c->tensors[Q]->shape;
    const int64_t *k = c->tensors[K]->shape;
    const iso_tensor *pages = c->tensors[PAGES];
    if (q[1] != k[1] && (!q[1] || !k[1] || q[1] % k[1]))
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "q has %" PRId64 " heads and k has %" PRId64
                        "; each head of k must serve the same number of q's, at least one",
                        q[1], k[1]);
    ISO_TRY(check_shape(c, K, 4, (int64_t[]){pages ? k[0] : q[0], k[1], k[2], q[3]}));
    ISO_TRY(check_shape(c, V, 4, (int64_t[]){k[0], k[1], k[2], c->tensors[V]->shape[3]}));
    for (int which = STARTS; which <= PAGES; which++) {
        const iso_tensor *t = c->tensors[which];
        if (t && t->dtype != ISO_I32 && t->dtype != ISO_I64)
            return ISO_FAIL(ISO_ERR_DTYPE, "%s is %s; it must be int32 or int64", names[which],
                            iso_dtype_name(t->dtype));
    }
    ISO_TRY(check_shape(c, STARTS, 1, q));
    ISO_TRY(check_shape(c, LENGTHS, 1, q));
    c->slots = k[2];
    if (!pages)
        return ISO_OK;
    if (c->backward)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "a paged cache has no gradient; gather k and v first");
    if (pages->ndim != 2 || pages->shape[0] != q[0])
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "pages has shape %s; it must be (%" PRId64 ", pages of a sequence)",
                        iso_shape_text(pages).text, q[0]);
    if (__builtin_mul_overflow(k[2], pages->shape[1], &c->slots) || c->slots > ATTENTION_MAX_LENGTH)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "a sequence has %" PRId64 " pages of %" PRId64
                        " slots; it may have at most 2^30 slots",
                        pages->shape[1], k[2]);
    return ISO_OK;
}

static iso_status check_mask(const call *c)
{
    const iso_tensor *mask = c->tensors[MASK];
    const iso_tensor *q = c->tensors[Q];
    const int64_t scores[] = {q->shape[0], q->shape[1], q->shape[2], c->slots};
    if (c->tensors[DMASK] && (!mask || !iso_is_float(mask->dtype)))
        return ISO_FAIL(ISO_ERR_ARGUMENT, "dmask is given, but only a float mask has a gradient");
    if (!mask)
        return ISO_OK;
    if (mask->dtype != ISO_BOOL &&
        (!iso_is_float(mask->dtype) || (mask->dtype == ISO_F64 && q->dtype != ISO_F64)))
        return ISO_FAIL(ISO_ERR_DTYPE, "mask is %s; it must be bool, or a float no wider than %s",
                        iso_dtype_name(mask->dtype), iso_dtype_name(iso_working_dtype(q->dtype)));
    bool broadcasts = mask->ndim <= 4;
    for (int d = 0; broadcasts && d < mask->ndim; d++)
        broadcasts = mask->shape[d] == 1 || mask->shape[d] == scores[4 - mask->ndim + d];
    if (!broadcasts)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "mask has shape %s; it must broadcast to %s, which is (batch, heads, "
                        "queries, slots)",
                        iso_shape_text(mask).text, iso_list_text(4, scores).text);
    return check_shape(c, DMASK, 4, scores);
}

/* The outputs, and their gradients. */
static iso_status check_results(const call *c)
{
    const iso_tensor *const *t = c->tensors;
    const iso_dtype work = iso_working_dtype(t[Q]->dtype);
    const int64_t y[] = {t[Q]->shape[0], t[Q]->shape[1], t[Q]->shape[2], t[V]->shape[3]};
    ISO_TRY(check_shape(c, Y, 4, y));
    ISO_TRY(check_shape(c, DY, 4, y));
    ISO_TRY(check_shape(c, LSE, 3, y));
    ISO_TRY(check_shape(c, DLSE, 3, y));
    for (int i = 0; i < 3; i++)
        ISO_TRY(check_shape(c, DQ + i, 4, t[Q + i]->shape));
    for (int which = Y; which <= DMASK; which++)
        if (t[which] && t[which]->dtype != work)
            ISO_TRY(iso_check_dtype(names[which], t[which], which == LSE ? work : t[Q]->dtype));
    if (t[DY])
        ISO_TRY(iso_check_dtype("dy", t[DY], t[Q]->dtype));
    return t[DLSE] ? iso_check_dtype("dlse", t[DLSE], work) : ISO_OK;
}

static iso_status check_numbers(const call *c)
{
    const iso_dtype dtype = c->tensors[Q]->dtype;
    const iso_order order = c->options.order;
    if (order != ISO_ORDER_FMA && order != ISO_ORDER_TENSOR_CORE)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "order is %d, which is not an iso_order", (int)order);
    if (order == ISO_ORDER_TENSOR_CORE && !iso_is_half(dtype))
        return ISO_FAIL(ISO_ERR_DTYPE, "q is %s; the tensor-core order takes float16 and bfloat16",
                        iso_dtype_name(dtype));
    if (c->options.window < 0)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "window is %" PRId64 "; it must be 0, for none, or more",
                        c->options.window);
    const double most = dtype == ISO_F64 ? DBL_MAX / 2 : FLT_MAX / 2;
    if (!islessequal(fabs(c->scale), most))
        return ISO_FAIL(ISO_ERR_ARGUMENT, "scale is %g; it must be a number from %g to %g",
                        c->scale, -most, most);
    return ISO_OK;
}

static iso_status check_data(const call *c)
{
    const iso_tensor *const *t = c->tensors;
    for (int which = 0; which < TENSORS; which++)
        if (t[which])
            ISO_TRY(iso_check_input(names[which], t[which]));
    for (int output = c->backward ? DQ : Y; output <= DMASK; output++) {
        if (!t[output])
            continue;
        ISO_TRY(iso_check_output(names[output], t[output]));
        for (int other = 0; other < TENSORS; other++)
            if (other != output && t[other])
                ISO_TRY(iso_check_apart(names[output], t[output], names[other], t[other]));
    }
    return ISO_OK;
}

static iso_status check(const iso_stream *stream, call *c, const iso_attention_options *options)
{
    if (options)
        // NOLINTNEXTLINE(bugprone-sizeof-expression)
        ISO_TRY(ISO_READ_SIZED(&c->options, options, pages));
    c->tensors[MASK] = c->options.mask;
    c->tensors[STARTS] = c->options.starts;
    c->tensors[LENGTHS] = c->options.lengths;
    c->tensors[PAGES] = c->options.pages;
    const unsigned required =
        1U << Y | 1U << Q | 1U << K | 1U << V | (c->backward ? 1U << LSE | 1U << DY : 0);
    for (int i = 0; i < TENSORS; i++) {
        const int which = (Q + i) % TENSORS; /* the inputs first */
        if (c->tensors[which] || required >> which & 1)
            ISO_TRY(iso_check_view(stream, names[which], c->tensors[which]));
    }
    ISO_TRY(iso_check_real_float("q", c->tensors[Q]));
    for (int which = Q; which <= V; which++)
        ISO_TRY(check_factor(c, which));
    ISO_TRY(check_cache(c));
    ISO_TRY(check_mask(c));
    ISO_TRY(check_results(c));
    ISO_TRY(check_numbers(c));
    return c->has_data ? check_data(c) : ISO_OK;
}

static iso_attention_view view_of(const call *c, int which)
{
    static _Alignas(256) char made_up;
    const iso_tensor *t = c->tensors[which];
    if (!t || !iso_element_count(t))
        return (iso_attention_view){.dtype = t ? t->dtype : ISO_F32};
    int64_t strides[4] = {0};
    for (int d = 0; d < t->ndim; d++)
        strides[which == MASK ? 4 - t->ndim + d : d] = t->shape[d] > 1 ? t->strides[d] : 0;
    return (iso_attention_view){
        c->has_data ? t->data : &made_up, strides[0], strides[1], strides[2], strides[3], t->dtype};
}

static iso_attention_plan make_plan(const call *c)
{
    const int64_t *q = c->tensors[Q]->shape;
    const int64_t *k = c->tensors[K]->shape;
    const bool paged = c->tensors[PAGES] && c->slots;
    return (iso_attention_plan){
        .y = view_of(c, Y),
        .lse = view_of(c, LSE),
        .q = view_of(c, Q),
        .k = view_of(c, K),
        .v = view_of(c, V),
        .mask = view_of(c, MASK),
        .starts = view_of(c, STARTS),
        .lengths = view_of(c, LENGTHS),
        .pages = paged ? view_of(c, PAGES) : (iso_attention_view){0},
        .batch = q[0],
        .heads = q[1],
        .key_heads = k[1],
        .page_count = paged ? k[0] : 0,
        .window = c->options.window ? min_i64(c->options.window, ATTENTION_FAR) : ATTENTION_FAR,
        .scale = c->scale,
        .queries = (int32_t)q[2],
        .slots = k[0] ? (int32_t)c->slots : 0,
        .size = (int32_t)q[3],
        .value_size = (int32_t)c->tensors[V]->shape[3],
        .page_size = paged ? (int32_t)k[2] : 0,
        .causal = c->options.causal != 0,
        .tensor_core = c->options.order == ISO_ORDER_TENSOR_CORE};
}

/* With `bytes`, this only sets that to the size of the scratch. */
static iso_status forward(iso_stream *stream, call *c, const iso_attention_options *options,
                          size_t *bytes)
{
    c->has_data = !bytes;
    ISO_TRY(check(stream, c, options));
    if (bytes)
        *bytes = 0;
    if (!iso_element_count(c->tensors[Y]))
        return ISO_OK;
    const iso_attention_plan plan = make_plan(c);
    const iso_attention_backend *backend = ISO_BACKEND(iso_attention_backend, stream->device);
    return bytes ? backend->workspace(stream, &plan, bytes) : backend->run(stream, &plan);
}

static iso_status backward(iso_stream *stream, call *c, const iso_attention_gradients *gradients,
                           const iso_attention_options *options, size_t *bytes)
{
    iso_attention_gradients g;
    ISO_REQUIRE(gradients);
    // NOLINTNEXTLINE(bugprone-sizeof-expression)
    ISO_TRY(ISO_READ_SIZED(&g, gradients, dmask));
    c->tensors[DY] = g.dy;
    c->tensors[DLSE] = g.dlse;
    c->tensors[DQ] = g.dq;
    c->tensors[DK] = g.dk;
    c->tensors[DV] = g.dv;
    c->tensors[DMASK] = g.dmask;
    c->backward = true;
    c->has_data = !bytes;
    ISO_TRY(check(stream, c, options));
    if (bytes)
        *bytes = 0;
    const iso_attention_backward_plan plan = {make_plan(c),     view_of(c, DY), view_of(c, DLSE),
                                              view_of(c, DQ),   view_of(c, DK), view_of(c, DV),
                                              view_of(c, DMASK)};
    if (!plan.dq.data && !plan.dk.data && !plan.dv.data && !plan.dmask.data)
        return ISO_OK;
    const iso_attention_backend *backend = ISO_BACKEND(iso_attention_backend, stream->device);
    return bytes ? backend->backward_workspace(stream, &plan, bytes)
                 : backend->backward(stream, &plan);
}

static call call_of(const iso_tensor *y, const iso_tensor *lse, const iso_tensor *q,
                    const iso_tensor *k, const iso_tensor *v, double scale)
{
    return (call){.tensors = {[Y] = y, [LSE] = lse, [Q] = q, [K] = k, [V] = v}, .scale = scale};
}

iso_status iso_attention(iso_stream *stream, const iso_tensor *y, const iso_tensor *lse,
                         const iso_tensor *q, const iso_tensor *k, const iso_tensor *v,
                         double scale, const iso_attention_options *options)
{
    iso_begin(__func__);
    call c = call_of(y, lse, q, k, v, scale);
    return forward(stream, &c, options, NULL);
}

iso_status iso_attention_workspace_size(iso_stream *stream, const iso_tensor *y,
                                        const iso_tensor *lse, const iso_tensor *q,
                                        const iso_tensor *k, const iso_tensor *v, double scale,
                                        const iso_attention_options *options, size_t *bytes)
{
    iso_begin(__func__);
    ISO_REQUIRE(bytes);
    call c = call_of(y, lse, q, k, v, scale);
    return forward(stream, &c, options, bytes);
}

iso_status iso_attention_backward(iso_stream *stream, const iso_attention_gradients *gradients,
                                  const iso_tensor *y, const iso_tensor *lse, const iso_tensor *q,
                                  const iso_tensor *k, const iso_tensor *v, double scale,
                                  const iso_attention_options *options)
{
    iso_begin(__func__);
    call c = call_of(y, lse, q, k, v, scale);
    return backward(stream, &c, gradients, options, NULL);
}

iso_status iso_attention_backward_workspace_size(
    iso_stream *stream, const iso_attention_gradients *gradients, const iso_tensor *y,
    const iso_tensor *lse, const iso_tensor *q, const iso_tensor *k, const iso_tensor *v,
    double scale, const iso_attention_options *options, size_t *bytes)
{
    iso_begin(__func__);
    ISO_REQUIRE(bytes);
    call c = call_of(y, lse, q, k, v, scale);
    return backward(stream, &c, gradients, options, bytes);
}
