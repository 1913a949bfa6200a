/* What kernels are told of the tiles that gpu/tiles.h describes. */
#pragma once

#include "gpu/geometry.h"
#include "runtime/layout.h"

enum { GPU_ACCESS_BITS = 5 };

/* A move within a tile. Moves along different bits of the slot number add up. */
typedef struct gpu_step {
    int64_t y, x;    /* in bytes */
    uint32_t place;  /* the coordinate along each dimension, in its own field */
    uint32_t shared; /* in the tile's copy in shared memory */
} gpu_step;

/* Takes a block over a tile's slots. */
typedef struct gpu_walk {
    gpu_step thread_steps[GPU_THREAD_BITS];      /* for each bit of a thread's number */
    gpu_step access_steps[1 << GPU_ACCESS_BITS]; /* from its first access to each */
} gpu_walk;

typedef struct gpu_tile_dim {
    iso_dim dim; /* with strides in bytes */
    uint32_t tiles;
    uint16_t bits;  /* a tile covers 2^bits of it */
    uint16_t shift; /* of its field in a place; a guard bit lies above the field */
} gpu_tile_dim;

typedef struct gpu_tiles {
    union {
        struct {
            char *y;
            const char *x;
        };
        char *data[ISO_MAX_OPERANDS];
    };
    uint32_t count, guards, ndim;
    gpu_tile_dim dims[ISO_MAX_DIMS + 2]; /* in the order of tile numbers, fastest first */
} gpu_tiles;
