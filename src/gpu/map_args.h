/* What the Map engine's kernels take. gpu/kernels/map.h describes the two of them. */
#pragma once

#include "gpu/tile_args.h"

typedef struct gpu_map_common {
    uint64_t parameters[20]; /* the formula's own struct */
    int64_t first;           /* the number of this launch's first block */
    /* Each scalar in `dtype`, repeated to fill the word. */
    uint64_t scalars[ISO_MAX_OPERANDS];
    uint32_t is_scalar; /* a bit for each operand */
    uint32_t operands;
    iso_dtype dtype;
    iso_dtype dtypes[ISO_MAX_OPERANDS];
    uint32_t sizes[ISO_MAX_OPERANDS]; /* in bytes */
} gpu_map_common;

/* What does not fit in `parameters`. It ends each kernel's arguments. */
typedef struct gpu_map_more {
    uint64_t parameters[26];
} gpu_map_more;

/* ---- In vectors: a vector is 16 bytes of the formula's dtype ---- */

enum { GPU_MAP_DIMS = 4, GPU_MAP_MOST_VECTORS = 4 };

/* For each thread. A long formula takes one input, and spreads its start over more vectors. */
#define GPU_MAP_VECTORS(inputs, is_long)                                                           \
    ((is_long)       ? 2 * GPU_MAP_MOST_VECTORS                                                    \
     : (inputs) <= 2 ? GPU_MAP_MOST_VECTORS                                                        \
                     : GPU_MAP_MOST_VECTORS / 2)

typedef enum gpu_map_access {
    GPU_MAP_DIRECT, /* without gaps, and in the formula's dtype */
    GPU_MAP_FLAT,   /* without gaps */
    GPU_MAP_ROWS,   /* each vector lies together */
    GPU_MAP_REPEAT, /* each vector repeats one value */
    GPU_MAP_SCALAR
} gpu_map_access;

typedef struct gpu_map_operand {
    char *data;
    int64_t strides[GPU_MAP_DIMS]; /* in bytes; the first is from one vector to the next */
    gpu_map_access access;
    uint32_t is_shared; /* it is broadcast along some axis */
} gpu_map_operand;

typedef struct gpu_map_vectors_args {
    gpu_map_common common;
    int64_t count;          /* of values */
    uint32_t direct_blocks; /* the first so many are full, and have only GPU_MAP_DIRECT operands */
    uint32_t ahead;         /* such a block prefetches for the one this far on, if that is not 0 */
    uint32_t ndim;
    uint32_t extents[GPU_MAP_DIMS]; /* the first counts vectors */
    gpu_map_operand operands[ISO_MAX_OPERANDS];
    gpu_map_more more;
} gpu_map_vectors_args;

/* ---- In tiles ---- */

enum { GPU_MAP_MOST_TILES = 4, GPU_MAP_ACCESS_BITS = 4 };

/* A tile has 2^this slots. */
#define GPU_MAP_TILE_BITS(bytes, most_inputs)                                                      \
    (GPU_THREAD_BITS + GPU_MAP_ACCESS_BITS - ((bytes) == 8) - ((most_inputs) > 2 && (bytes) > 2))

/* As gpu_step, for one operand. */
typedef struct gpu_map_step {
    int64_t offset;
    uint32_t place;
    uint32_t shared; /* an address in bytes, and above it the bits to flip in that */
} gpu_map_step;

#define GPU_MAP_ADDRESS(shared) (((shared)&0xffff) ^ (shared) >> 16)

typedef struct gpu_map_walk {
    gpu_map_step thread_steps[GPU_THREAD_BITS];
    gpu_map_step access_steps[1 << GPU_MAP_ACCESS_BITS]; /* their `shared` is already flipped */
} gpu_map_walk;

typedef struct gpu_map_tiles_args {
    gpu_map_common common;
    gpu_tiles tiles;
    uint64_t one; /* in the dtype; slots past the tensor's edge get it */
    uint32_t block_tiles;
    gpu_map_walk walks[ISO_MAX_OPERANDS];
    gpu_map_more more;
} gpu_map_tiles_args;
