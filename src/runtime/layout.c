#include "runtime/layout.h"

#include "runtime/tensor.h"

#include <string.h>

void iso_layout_flip(iso_layout *layout, iso_dim *dim, const iso_tensor *const *views)
{
    for (int k = 0; k < layout->operands; k++) {
        /* In integers, because a workspace query has no data to point into. */
        const int64_t bytes = (dim->size - 1) * dim->strides[k] * dtype_bytes(views[k]->dtype);
        layout->data[k] = (void *)((uintptr_t)layout->data[k] + (uintptr_t)bytes);
        dim->strides[k] = -dim->strides[k];
    }
}

/* Without overflow, which the indices of a shard come close to. */
static bool continues(const iso_dim *dim, const iso_dim *next, int operands)
{
    for (int k = 0; k < operands; k++) {
        int64_t span = 0;
        if (__builtin_mul_overflow(dim->size, dim->strides[k], &span) || span != next->strides[k])
            return false;
    }
    return true;
}

/* It may wrap, since an empty view's extents can have any product until its 0 is reached. */
static int64_t times(int64_t a, int64_t b) { return (int64_t)((uint64_t)a * (uint64_t)b); }

static void merge(iso_layout *layout)
{
    int kept = 0;
    layout->count = 1;
    for (int d = 0; d < layout->ndim; d++) {
        const iso_dim *dim = &layout->dims[d];
        layout->count = times(layout->count, dim->size);
        if (kept && continues(&layout->dims[kept - 1], dim, layout->operands))
            layout->dims[kept - 1].size = times(layout->dims[kept - 1].size, dim->size);
        else if (dim->size != 1)
            layout->dims[kept++] = *dim;
    }
    if (!kept)
        layout->dims[kept++] = (iso_dim){1, .strides = {1, 1, 1, 1, 1}};
    layout->ndim = kept;
}

/* Lists the axes, last first. An empty view's strides may be anything, so it takes no steps. */
static void list_axes(iso_layout *layout, int operands, const iso_tensor *const *views,
                      unsigned axes)
{
    *layout = (iso_layout){.operands = operands};
    const iso_tensor *first = views[0];
    for (int k = 0; k < operands; k++) {
        const iso_tensor *view = views[k];
        const bool empty = !iso_element_count(view);
        layout->data[k] = view->data;
        layout->ndim = 0;
        for (int d = first->ndim - 1, own = view->ndim - 1; d >= 0; d--, own--) {
            if (!(axes >> d & 1) || first->shape[d] == 1)
                continue;
            iso_dim *dim = &layout->dims[layout->ndim++];
            dim->size = first->shape[d];
            dim->strides[k] = own >= 0 && view->shape[own] > 1 && !empty ? view->strides[own] : 0;
        }
    }
}

iso_layout iso_layout_by_index(int operands, const iso_tensor *const *views, unsigned axes)
{
    iso_layout layout;
    list_axes(&layout, operands, views, axes);
    merge(&layout);
    return layout;
}

iso_layout iso_layout_by_memory(int operands, const iso_tensor *const *views, unsigned axes)
{
    iso_layout layout;
    list_axes(&layout, operands, views, axes);
    for (int d = 0; d < layout.ndim; d++) {
        iso_dim dim = layout.dims[d];
        if (dim.y < 0)
            iso_layout_flip(&layout, &dim, views);
        int at = d;
        for (; at > 0 && layout.dims[at - 1].y > dim.y; at--)
            layout.dims[at] = layout.dims[at - 1];
        layout.dims[at] = dim;
    }
    merge(&layout);
    return layout;
}

void iso_layout_split(iso_layout *layout, int64_t parts)
{
    memmove(layout->dims + 1, layout->dims, (size_t)layout->ndim++ * sizeof(iso_dim));
    layout->dims[0].size = parts;
    for (int k = 0; k < layout->operands; k++) {
        layout->dims[0].strides[k] = 1;
        for (int d = 1; d < layout->ndim; d++)
            layout->dims[d].strides[k] *= parts;
    }
    merge(layout);
}

int64_t iso_layout_reach(const iso_layout *layout)
{
    int64_t reach = layout->count > 0;
    for (int d = 0; d < layout->ndim; d++)
        reach += (layout->dims[d].size - 1) * layout->dims[d].x;
    return reach;
}

bool iso_layout_is_flat(const iso_layout *layout, int operand)
{
    int64_t stride = 1;
    for (int d = 0; d < layout->ndim; stride *= layout->dims[d++].size)
        if (layout->dims[d].strides[operand] != stride)
            return false;
    return true;
}
