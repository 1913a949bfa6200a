#include "runtime/layout.h"

/* In integers, because a workspace query has no data to point into. */
static void *moved(const void *data, int64_t elements, size_t element_bytes)
{
    return (void *)((uintptr_t)data + (uintptr_t)elements * element_bytes);
}

void iso_layout_flip(iso_layout *layout, iso_dim *dim, size_t y_bytes, size_t x_bytes)
{
    layout->y = moved(layout->y, (dim->size - 1) * dim->y, y_bytes);
    layout->x = moved(layout->x, (dim->size - 1) * dim->x, x_bytes);
    dim->y = -dim->y;
    dim->x = -dim->x;
}

/* Without overflow, which the indices of a shard come close to. */
static bool continues(int64_t size, int64_t stride, int64_t next_stride)
{
    int64_t span = 0;
    return !__builtin_mul_overflow(size, stride, &span) && span == next_stride;
}

static void merge(iso_layout *layout)
{
    int kept = 0;
    layout->count = 1;
    for (int d = 0; d < layout->ndim; d++) {
        const iso_dim dim = layout->dims[d];
        iso_dim *last = &layout->dims[kept ? kept - 1 : 0];
        layout->count *= dim.size;
        if (kept && continues(last->size, last->y, dim.y) && continues(last->size, last->x, dim.x))
            last->size *= dim.size;
        else
            layout->dims[kept++] = dim;
    }
    if (!kept)
        layout->dims[kept++] = (iso_dim){1, 1, 1};
    layout->ndim = kept;
}

iso_layout iso_layout_by_memory(const iso_tensor *y, const iso_tensor *x, int skip)
{
    iso_layout layout = {.y = y->data, .x = x->data};
    for (int d = y->ndim - 1; d >= 0; d--) {
        if (d == skip || y->shape[d] == 1)
            continue;
        iso_dim dim = {y->shape[d], y->strides[d], x->strides[d]};
        if (dim.y < 0)
            iso_layout_flip(&layout, &dim, iso_dtype_size(y->dtype), iso_dtype_size(x->dtype));
        int at = layout.ndim++;
        for (; at > 0 && layout.dims[at - 1].y > dim.y; at--)
            layout.dims[at] = layout.dims[at - 1];
        layout.dims[at] = dim;
    }
    merge(&layout);
    return layout;
}

iso_layout iso_layout_by_index(const iso_tensor *y, const iso_tensor *x)
{
    iso_layout layout = {.y = y->data, .x = x->data};
    for (int d = y->ndim - 1; d >= 0; d--)
        if (y->shape[d] != 1)
            layout.dims[layout.ndim++] = (iso_dim){y->shape[d], y->strides[d], x->strides[d]};
    merge(&layout);
    return layout;
}

int64_t iso_layout_reach(const iso_layout *layout)
{
    int64_t reach = layout->count > 0;
    for (int d = 0; d < layout->ndim; d++)
        reach += (layout->dims[d].size - 1) * layout->dims[d].x;
    return reach;
}
