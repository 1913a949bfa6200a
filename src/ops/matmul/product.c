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

/* Along the axis that is `back` from the end. An empty view's strides may be anything. */
static int64_t stride_of(const iso_tensor *x, int back)
{
    const bool steps = back <= x->ndim && x->shape[x->ndim - back] > 1 && iso_element_count(x);
    return steps ? x->strides[x->ndim - back] : 0;
}

iso_batch iso_product_batch(const iso_tensor *c, const iso_tensor *a, const iso_tensor *b)
{
    iso_batch batch = {.count = 1};
    for (int back = 3; back <= c->ndim; back++) {
        const iso_batch_dim dim = {c->shape[c->ndim - back], stride_of(a, back), stride_of(b, back),
                                   stride_of(c, back)};
        iso_batch_dim *last = &batch.dims[batch.ndim ? batch.ndim - 1 : 0];
        batch.count *= dim.size;
        if (batch.ndim && dim.a == last->size * last->a && dim.b == last->size * last->b &&
            dim.c == last->size * last->c)
            last->size *= dim.size;
        else if (dim.size != 1)
            batch.dims[batch.ndim++] = dim;
    }
    return batch;
}
