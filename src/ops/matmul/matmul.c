#include <isobit/matmul.h>

#include "ops/matmul/backend.h"
#include "ops/matmul/product.h"
#include "runtime/tensor.h"

#include <stdlib.h>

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
    iso_matmul_plan swapped = *plan;
    swapped.a = plan->b;
    swapped.b = plan->a;
    for (int d = 0; d < plan->batch.ndim; d++) {
        swapped.batch.dims[d].strides[BATCH_A] = plan->batch.dims[d].strides[BATCH_B];
        swapped.batch.dims[d].strides[BATCH_B] = plan->batch.dims[d].strides[BATCH_A];
    }
    return swapped;
}

/* Matrices of a that share one b, and follow each other evenly, are one taller matrix. */
static void stack_rows(iso_matmul_plan *plan)
{
    iso_layout *batch = &plan->batch;
    iso_matmul_side *a = &plan->a;
    const iso_dim dim = batch->dims[0];
    if (batch->count == 1 || dim.strides[BATCH_B] ||
        (a->size > 1 && (dim.strides[BATCH_A] != a->size * a->stride ||
                         dim.strides[BATCH_C] != a->size * a->c_stride)))
        return;
    if (a->size == 1) {
        a->stride = dim.strides[BATCH_A];
        a->c_stride = dim.strides[BATCH_C];
    }
    a->size *= dim.size;
    batch->count /= dim.size;
    batch->dims[0].size = 1;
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
              k > 1 ? a_strides[1] : 0, shape[0] > 1 ? c_strides[0] : 0, 0},
        .b = {k ? b->data : c->data, shape[1], shape[1] > 1 && k ? b_strides[1] : 0,
              k > 1 ? b_strides[0] : 0, shape[1] > 1 ? c_strides[1] : 0, 0},
        .k = k,
        .parts = 1,
        .dtype = a->dtype,
        .c_dtype = c->dtype,
        .batch = iso_product_batch(c, a, b)};
    stack_rows(&plan);
    const bool thin = plan.a.size <= MATMUL_THIN || plan.b.size <= MATMUL_THIN;
    const bool swaps =
        thin ? plan.b.size < plan.a.size : llabs(plan.a.c_stride) < llabs(plan.b.c_stride);
    return swaps ? transposed(&plan) : plan;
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
    return ISO_BACKEND(iso_matmul_backend, stream->device)->run(stream, &plan);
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
    return ISO_BACKEND(iso_matmul_backend, stream->device)->workspace(stream, &plan, bytes);
}
