#pragma once

#include "ops/matmul/plan.h"

/* The offsets of a batch's matrices number `index`, in the strides of a dimension. */
ISO_MATH iso_batch_dim batch_offsets(const iso_batch *batch, int64_t index)
{
    iso_batch_dim at = {0, 0, 0, 0};
    NO_UNROLL
    for (int d = 0; d < batch->ndim; d++) {
        const iso_batch_dim *dim = &batch->dims[d];
        const int64_t outer = index / dim->size;
        const int64_t inner = index - outer * dim->size;
        at.a += inner * dim->a;
        at.b += inner * dim->b;
        at.c += inner * dim->c;
        index = outer;
    }
    return at;
}
