/* Checks the arguments of a product, and makes its plan. */
#include <isobit/matmul.h>

#include "ops/matmul/backend.h"
#include "ops/matmul/product.h"
#include "runtime/sized.h"
#include "runtime/tensor.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct call {
    const iso_tensor *c, *a, *b;
    iso_matmul_options options;
} call;

static iso_status check_bias(const iso_stream *stream, const call *x)
{
    const iso_tensor *bias = x->options.bias;
    const iso_tensor *c = x->c;
    ISO_TRY(iso_check_view(stream, "bias", bias));
    if (bias->dtype != c->dtype)
        ISO_TRY(iso_check_dtype("bias", bias, x->a->dtype));
    bool fits = bias->ndim <= c->ndim;
    for (int d = 0; fits && d < bias->ndim; d++)
        fits = bias->shape[d] == 1 || bias->shape[d] == c->shape[c->ndim - bias->ndim + d];
    if (!fits)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "bias has shape %s, which does not broadcast to c's shape %s",
                        iso_shape_text(bias).text, iso_shape_text(c).text);
    return ISO_OK;
}

static iso_status check_groups(const iso_stream *stream, const call *x)
{
    const iso_tensor *ends = x->options.group_ends;
    const iso_tensor *c = x->c;
    const iso_tensor *a = x->a;
    const iso_tensor *b = x->b;
    ISO_TRY(iso_check_view(stream, "group_ends", ends));
    if (ends->dtype != ISO_I32 && ends->dtype != ISO_I64)
        return ISO_FAIL(ISO_ERR_DTYPE, "group_ends is %s; convert it to int32 or int64",
                        iso_dtype_name(ends->dtype));
    const bool cuts_k = b->ndim == 2;
    const iso_tensor *stack = cuts_k ? c : b;
    if (ends->ndim != 1 || a->ndim != 2 || stack->ndim != 3 || b->ndim + c->ndim != 5 ||
        stack->shape[0] != ends->shape[0] || a->shape[1] != b->shape[b->ndim - 2] ||
        a->shape[0] != c->shape[c->ndim - 2] || b->shape[b->ndim - 1] != c->shape[c->ndim - 1])
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the shapes are a %s, b %s, c %s and group_ends %s; for g groups, a must "
                        "be (m, k), with b (g, k, n) and c (m, n), or b (k, n) and c (g, m, n)",
                        iso_shape_text(a).text, iso_shape_text(b).text, iso_shape_text(c).text,
                        iso_shape_text(ends).text);
    if (x->options.bias)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "a product with group_ends takes no bias");
    if (cuts_k && x->options.parts > 1)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "parts is %d; it must be 1 where the groups cut k",
                        x->options.parts);
    return ISO_OK;
}

static iso_status check_order(const call *x)
{
    const iso_order order = x->options.order;
    const int32_t parts = x->options.parts;
    const int64_t k = x->a->shape[x->a->ndim - 1];
    if (order != ISO_ORDER_FMA && order != ISO_ORDER_TENSOR_CORE)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "order is %d; it must be ISO_ORDER_FMA or ISO_ORDER_TENSOR_CORE",
                        (int)order);
    if (order == ISO_ORDER_TENSOR_CORE && !iso_is_half(x->a->dtype))
        return ISO_FAIL(ISO_ERR_DTYPE, "a is %s; the tensor-core order takes float16 or bfloat16",
                        iso_dtype_name(x->a->dtype));
    if (k > MATMUL_MAX_K)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "a has shape %s; k is at most 2^37",
                        iso_shape_text(x->a).text);
    if (parts < 0 || parts > MATMUL_MAX_PARTS || (parts && (parts & (parts - 1) || k % parts)))
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "parts is %d; it must be a power of two, at most %d, that divides k, "
                        "which is %" PRId64,
                        parts, MATMUL_MAX_PARTS, k);
    return ISO_OK;
}

/* All but the data pointers. */
static iso_status check(const iso_stream *stream, call *x, const iso_matmul_options *options)
{
    if (options)
        // NOLINTNEXTLINE(bugprone-sizeof-expression): the last field is a pointer
        ISO_TRY(ISO_READ_SIZED(&x->options, options, group_ends));
    ISO_TRY(iso_check_view(stream, "a", x->a));
    ISO_TRY(iso_check_view(stream, "b", x->b));
    ISO_TRY(iso_check_view(stream, "c", x->c));
    ISO_TRY(iso_check_real_float("a", x->a));
    ISO_TRY(iso_check_dtype("b", x->b, x->a->dtype));
    if (x->c->dtype != ISO_F32 || x->a->dtype == ISO_F64)
        ISO_TRY(iso_check_dtype("c", x->c, x->a->dtype));
    ISO_TRY(x->options.group_ends ? check_groups(stream, x)
                                  : iso_check_product_shapes(x->c, x->a, x->b));
    if (x->options.bias)
        ISO_TRY(check_bias(stream, x));
    return check_order(x);
}

static iso_status check_data(const call *x)
{
    const char *const names[] = {"a", "b", "bias", "group_ends"};
    const iso_tensor *const inputs[] = {x->a, x->b, x->options.bias, x->options.group_ends};
    ISO_TRY(iso_check_output("c", x->c));
    for (size_t i = 0; i < ISO_COUNT(inputs); i++) {
        if (!inputs[i])
            continue;
        ISO_TRY(iso_check_input(names[i], inputs[i]));
        ISO_TRY(iso_check_apart("c", x->c, names[i], inputs[i]));
    }
    return ISO_OK;
}

/* The stride of the axis that is `back` from the end. An axis of 1 or an empty view may hold any.
 */
static int64_t stride_of(const iso_tensor *x, int back)
{
    const int d = x ? x->ndim - back : -1;
    return d >= 0 && x->shape[d] > 1 && iso_element_count(x) ? x->strides[d] : 0;
}

/* Matrices of one factor that share the other, and follow each other evenly, are one larger matrix.
 * Lengthens the side by this axis of the batch, if it can. */
static bool extend(iso_matmul_side *side, const iso_dim *dim, int own, int other)
{
    const int64_t *strides = dim->strides;
    if (strides[other] ||
        (side->size > 1 && (strides[own] != side->size * side->stride ||
                            strides[BATCH_C] != side->size * side->c_stride ||
                            strides[BATCH_BIAS] != side->size * side->bias_stride)))
        return false;
    if (side->size == 1) {
        side->stride = strides[own];
        side->c_stride = strides[BATCH_C];
        side->bias_stride = strides[BATCH_BIAS];
    }
    side->size *= dim->size;
    return true;
}

static void fold_batch(iso_matmul_plan *plan)
{
    iso_layout *batch = &plan->batch;
    int kept = 0;
    for (int d = 0; d < batch->ndim; d++) {
        const iso_dim *dim = &batch->dims[d];
        if (dim->size > 1 &&
            (extend(&plan->a, dim, BATCH_A, BATCH_B) || extend(&plan->b, dim, BATCH_B, BATCH_A)))
            batch->count /= dim->size;
        else
            batch->dims[kept++] = *dim;
    }
    if (!kept)
        batch->dims[kept++] = iso_dim_of(1, 0, 0);
    batch->ndim = kept;
}

static void plan_groups(iso_matmul_plan *plan, const call *x)
{
    const iso_tensor *ends = x->options.group_ends;
    const int64_t count = ends->shape[0];
    plan->batch = (iso_layout){
        .count = count ? count : 1,
        .operands = BATCH_OPERANDS,
        .ndim = 1,
        .dims = {{count ? count : 1,
                  .strides = {[BATCH_C] = stride_of(x->c, 3), [BATCH_B] = stride_of(x->b, 3)}}}};
    if (plan->k)
        plan->groups = (iso_matmul_groups){ends->data, stride_of(ends, 1), ends->dtype,
                                           x->b->ndim == 2 ? MATMUL_CUTS_K : MATMUL_CUTS_ROWS};
    else if (x->b->ndim == 3) /* c is one matrix of zeros */
        plan->batch.count = plan->batch.dims[0].size = 1;
}

/* Of the two sides, b gets a long one if there is one, and then the one along c's memory. */
static iso_matmul_plan make_plan(const call *x)
{
    const iso_tensor *c = x->c;
    const iso_tensor *a = x->a;
    const iso_tensor *b = x->b;
    const iso_tensor *bias = x->options.bias;
    const int64_t k = iso_element_count(b) ? a->shape[a->ndim - 1] : 0;
    /* An empty factor's data may be anything. */
    iso_matmul_plan plan = {.c = c->data,
                            .bias = bias ? bias->data : NULL,
                            .a = {k ? a->data : c->data, c->shape[c->ndim - 2], stride_of(a, 2),
                                  stride_of(a, 1), stride_of(c, 2), stride_of(bias, 2)},
                            .b = {k ? b->data : c->data, c->shape[c->ndim - 1], stride_of(b, 1),
                                  stride_of(b, 2), stride_of(c, 1), stride_of(bias, 1)},
                            .k = k,
                            .parts = k && x->options.parts ? x->options.parts : 1,
                            .order = x->options.order,
                            .dtype = a->dtype,
                            .c_dtype = c->dtype,
                            .bias_dtype = bias ? bias->dtype : c->dtype};
    if (x->options.group_ends) {
        plan_groups(&plan, x);
    } else {
        const iso_tensor *const views[] = {
            [BATCH_C] = c, [BATCH_A] = a, [BATCH_B] = b, [BATCH_BIAS] = bias};
        plan.batch = iso_layout_by_index(bias ? BATCH_OPERANDS : BATCH_BIAS, views,
                                         ((1U << c->ndim) - 1) >> 2);
        plan.batch.operands = BATCH_OPERANDS;
        fold_batch(&plan);
    }
    const bool thin = plan.a.size <= MATMUL_THIN || plan.b.size <= MATMUL_THIN;
    if (plan.groups.cut != MATMUL_CUTS_ROWS &&
        (thin ? plan.b.size < plan.a.size : llabs(plan.a.c_stride) < llabs(plan.b.c_stride)))
        iso_matmul_transpose(&plan);
    return plan;
}

static const iso_matmul_backend *backend_of(const iso_stream *stream, const iso_matmul_plan *plan)
{
    if (stream->device.kind != ISO_CPU && plan->order == ISO_ORDER_TENSOR_CORE)
        return &iso_matmul_tensor_core_gpu;
    return ISO_BACKEND(iso_matmul_backend, stream->device);
}

static iso_status multiply(iso_stream *stream, call x, const iso_matmul_options *options)
{
    ISO_TRY(check(stream, &x, options));
    ISO_TRY(check_data(&x));
    if (!iso_element_count(x.c))
        return ISO_OK;
    const iso_matmul_plan plan = make_plan(&x);
    return backend_of(stream, &plan)->run(stream, &plan);
}

static iso_status measure(iso_stream *stream, call x, const iso_matmul_options *options,
                          size_t *bytes)
{
    ISO_TRY(check(stream, &x, options));
    ISO_REQUIRE(bytes);
    *bytes = 0;
    if (!iso_element_count(x.c))
        return ISO_OK;
    const iso_matmul_plan plan = make_plan(&x);
    return backend_of(stream, &plan)->workspace(stream, &plan, bytes);
}

iso_status iso_matmul(iso_stream *stream, const iso_tensor *c, const iso_tensor *a,
                      const iso_tensor *b)
{
    iso_begin(__func__);
    return multiply(stream, (call){.c = c, .a = a, .b = b}, NULL);
}

iso_status iso_matmul_with(iso_stream *stream, const iso_tensor *c, const iso_tensor *a,
                           const iso_tensor *b, const iso_matmul_options *options)
{
    iso_begin(__func__);
    return multiply(stream, (call){.c = c, .a = a, .b = b}, options);
}

iso_status iso_matmul_workspace_size(iso_stream *stream, const iso_tensor *c, const iso_tensor *a,
                                     const iso_tensor *b, size_t *bytes)
{
    iso_begin(__func__);
    return measure(stream, (call){.c = c, .a = a, .b = b}, NULL, bytes);
}

iso_status iso_matmul_with_workspace_size(iso_stream *stream, const iso_tensor *c,
                                          const iso_tensor *a, const iso_tensor *b,
                                          const iso_matmul_options *options, size_t *bytes)
{
    iso_begin(__func__);
    return measure(stream, (call){.c = c, .a = a, .b = b}, options, bytes);
}
