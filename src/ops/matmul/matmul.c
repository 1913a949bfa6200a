#include <isobit/matmul.h>

#include "ops/matmul/product.h"
#include "runtime/stream.h"
#include "runtime/tensor.h"

#include <stdlib.h>
#include <string.h>

static iso_status check(const iso_stream *stream, const iso_tensor *c, const iso_tensor *a,
                        const iso_tensor *b)
{
    ISO_TRY(iso_check_view(stream, "a", a));
    ISO_TRY(iso_check_view(stream, "b", b));
    ISO_TRY(iso_check_view(stream, "c", c));
    ISO_TRY(iso_check_real_float("a", a));
    ISO_TRY(iso_check_dtype("b", b, a->dtype));
    if (c->dtype != ISO_F32 || a->dtype == ISO_F64)
        ISO_TRY(iso_check_dtype("c", c, a->dtype));
    ISO_TRY(iso_check_product_shapes(c, a, b));
    if (a->shape[a->ndim - 1] > MATMUL_MAX_K)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "a has shape %s; k is at most 2^37",
                        iso_shape_text(a).text);
    return ISO_OK;
}

/* The plan for c' = b' a', which has the same bits. */
static iso_matmul_plan transposed(const iso_matmul_plan *plan)
{
    iso_matmul_plan turned = *plan;
    turned.a = plan->b;
    turned.b = plan->a;
    for (int d = 0; d < plan->batch.ndim; d++) {
        turned.batch.dims[d].a = plan->batch.dims[d].b;
        turned.batch.dims[d].b = plan->batch.dims[d].a;
    }
    return turned;
}

/* Matrices of a that share one b, and follow each other evenly, are one taller matrix. */
static void stack_rows(iso_matmul_plan *plan)
{
    iso_batch *batch = &plan->batch;
    iso_matmul_side *a = &plan->a;
    const iso_batch_dim dim = batch->dims[0];
    if (!batch->ndim || dim.b ||
        (a->size > 1 && (dim.a != a->size * a->stride || dim.c != a->size * a->c_stride)))
        return;
    if (a->size == 1) {
        a->stride = dim.a;
        a->c_stride = dim.c;
    }
    a->size *= dim.size;
    batch->count /= dim.size;
    memmove(batch->dims, batch->dims + 1, (size_t)--batch->ndim * sizeof dim);
}

/* Of the two sides, b gets a long one if there is one, and then the one along c's memory. */
static iso_matmul_plan make_plan(const iso_tensor *c, const iso_tensor *a, const iso_tensor *b)
{
    const int64_t *a_strides = a->strides + a->ndim - 2;
    const int64_t *b_strides = b->strides + b->ndim - 2;
    const int64_t *c_strides = c->strides + c->ndim - 2;
    const int64_t *shape = c->shape + c->ndim - 2;
    const int64_t k = a->shape[a->ndim - 1];
    /* The stride of an axis of 1 may be anything, as may an empty factor's data. */
    iso_matmul_plan plan = {
        .c = c->data,
        .a = {k ? a->data : c->data, shape[0], shape[0] > 1 && k ? a_strides[0] : 0,
              k > 1 ? a_strides[1] : 0, shape[0] > 1 ? c_strides[0] : 0},
        .b = {k ? b->data : c->data, shape[1], shape[1] > 1 && k ? b_strides[1] : 0,
              k > 1 ? b_strides[0] : 0, shape[1] > 1 ? c_strides[1] : 0},
        .k = k,
        .dtype = a->dtype,
        .c_dtype = c->dtype,
        .batch = iso_product_batch(c, a, b)};
    stack_rows(&plan);
    const bool thin = plan.a.size <= MATMUL_THIN || plan.b.size <= MATMUL_THIN;
    const bool turns =
        thin ? plan.b.size < plan.a.size : llabs(plan.a.c_stride) < llabs(plan.b.c_stride);
    return turns ? transposed(&plan) : plan;
}

iso_status iso_matmul(iso_stream *stream, const iso_tensor *c, const iso_tensor *a,
                      const iso_tensor *b)
{
    iso_begin(__func__);
    ISO_TRY(check(stream, c, a, b));
    ISO_TRY(iso_check_output("c", c));
    ISO_TRY(iso_check_input("a", a));
    ISO_TRY(iso_check_input("b", b));
    ISO_TRY(iso_check_apart("c", c, "a", a));
    ISO_TRY(iso_check_apart("c", c, "b", b));
    if (!iso_element_count(c))
        return ISO_OK;
    const iso_matmul_plan plan = make_plan(c, a, b);
    return stream->backend->matmul(stream, &plan);
}

iso_status iso_matmul_workspace_size(iso_stream *stream, const iso_tensor *c, const iso_tensor *a,
                                     const iso_tensor *b, size_t *bytes)
{
    iso_begin(__func__);
    ISO_TRY(check(stream, c, a, b));
    ISO_REQUIRE(bytes);
    *bytes = 0;
    if (!iso_element_count(c))
        return ISO_OK;
    const iso_matmul_plan plan = make_plan(c, a, b);
    return stream->backend->matmul_workspace(stream, &plan, bytes);
}
