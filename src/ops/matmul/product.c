#include "ops/matmul/product.h"

#include "runtime/tensor.h"

bool iso_broadcasts(const iso_tensor *x, const iso_tensor *c)
{
    bool fits = x->ndim >= 2 && x->ndim <= c->ndim;
    for (int d = 0; fits && d < x->ndim - 2; d++)
        fits = x->shape[d] == 1 || x->shape[d] == c->shape[c->ndim - x->ndim + d];
    return fits;
}

iso_status iso_check_product_shapes(const iso_tensor *c, const iso_tensor *a, const iso_tensor *b)
{
    if (iso_broadcasts(a, c) && iso_broadcasts(b, c) &&
        a->shape[a->ndim - 1] == b->shape[b->ndim - 2] &&
        a->shape[a->ndim - 2] == c->shape[c->ndim - 2] &&
        b->shape[b->ndim - 1] == c->shape[c->ndim - 1])
        return ISO_OK;
    return ISO_FAIL(ISO_ERR_ARGUMENT,
                    "the shapes are a %s, b %s and c %s; they must be (..., m, k), (..., k, n) and "
                    "(..., m, n), with leading axes that broadcast to those of c",
                    iso_shape_text(a).text, iso_shape_text(b).text, iso_shape_text(c).text);
}

iso_layout iso_product_batch(const iso_tensor *c, const iso_tensor *a, const iso_tensor *b)
{
    const iso_tensor *const views[] = {[BATCH_C] = c, [BATCH_A] = a, [BATCH_B] = b};
    return iso_layout_by_index(ISO_COUNT(views), views, (1U << (c->ndim - 2)) - 1);
}

void iso_matmul_transpose(iso_matmul_plan *plan)
{
    const iso_matmul_side a = plan->a;
    plan->a = plan->b;
    plan->b = a;
    for (iso_dim *dim = plan->batch.dims; dim < plan->batch.dims + plan->batch.ndim; dim++) {
        const int64_t stride = dim->strides[BATCH_A];
        dim->strides[BATCH_A] = dim->strides[BATCH_B];
        dim->strides[BATCH_B] = stride;
    }
}
