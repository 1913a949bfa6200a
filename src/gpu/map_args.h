#pragma once

#include "gpu/tile_args.h"

enum { GPU_MAP_TURNS = 4 };

/* A tile has 2^this slots. */
#define GPU_MAP_TILE_BITS(bytes) (GPU_THREAD_BITS + ((bytes) < 8 ? 4 : 3))

/* The `shared` of a thread's steps is an address in bytes, and above it the bits to flip in that.
 */
#define GPU_MAP_ADDRESS(shared) (((shared)&0xffff) ^ (shared) >> 16)

typedef struct gpu_map_args {
    gpu_tiles tiles;
    int64_t first;
    uint32_t turns; /* the tiles that each block takes */
    gpu_walk loads, stores;
} gpu_map_args;
