#pragma once

#include "gpu/kernels/port.h"

typedef struct offsets {
    int64_t y, x;
} offsets;

/* Where a layout's element number `index` lies. */
DEVICE offsets locate(const iso_layout &layout, uint64_t index)
{
    offsets at = {0, 0};
    int d = 0;
    for (; d < layout.ndim - 1; d++) {
        const uint64_t size = layout.dims[d].size;
        const uint64_t outer = index / size;
        const int64_t inner = (int64_t)(index - outer * size);
        at.y += inner * layout.dims[d].y;
        at.x += inner * layout.dims[d].x;
        index = outer;
    }
    at.y += (int64_t)index * layout.dims[d].y;
    at.x += (int64_t)index * layout.dims[d].x;
    return at;
}
