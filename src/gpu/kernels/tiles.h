/* Finds the tiles that gpu/tiles.h describes, and a thread's place in them. */
#pragma once

#include "gpu/kernels/port.h"
#include "gpu/tile_args.h"

template <int OPERANDS> struct corner_of {
    char *data[OPERANDS];
    uint32_t bias; /* added to a place, it reaches a guard bit if the slot is past the edge */
};

/* Calls visit(dimension, the tile's index along it) on the way. */
template <int OPERANDS, class Visit>
DEVICE corner_of<OPERANDS> find_corner(const gpu_tiles &tiles, uint32_t number, Visit visit)
{
    corner_of<OPERANDS> corner;
    corner.bias = 0;
    UNROLL
    for (int k = 0; k < OPERANDS; k++)
        corner.data[k] = tiles.data[k];
    NO_UNROLL
    for (uint32_t i = 0; i < tiles.ndim; i++) {
        const gpu_tile_dim &d = tiles.dims[i];
        const uint32_t outer = number / d.tiles;
        const uint32_t index = number - outer * d.tiles;
        const int64_t first = (int64_t)index << d.bits;
        const int64_t excess = first + (1 << d.bits) - d.dim.size;
        UNROLL
        for (int k = 0; k < OPERANDS; k++)
            corner.data[k] += first * d.dim.strides[k];
        if (excess > 0)
            corner.bias += (uint32_t)excess << d.shift;
        visit(i, index);
        number = outer;
    }
    return corner;
}

DEVICE gpu_step thread_start(const gpu_walk &walk)
{
    gpu_step start = {0, 0, 0, 0};
    UNROLL
    for (int bit = 0; bit < GPU_THREAD_BITS; bit++) {
        if (thread_id() >> bit & 1) {
            start.y += walk.thread_steps[bit].y;
            start.x += walk.thread_steps[bit].x;
            start.place += walk.thread_steps[bit].place;
            start.shared += walk.thread_steps[bit].shared;
        }
    }
    return start;
}
