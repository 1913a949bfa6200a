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

enum { GPU_MAP_DIMS = 4 };

/* A thread takes up to this many vectors of each of one or two inputs. A long formula of one input
 * takes twice as many, and spreads its start over them. */
enum { GPU_MAP_VECTORS = 4 };

typedef enum gpu_map_access {
    GPU_MAP_DIRECT,    /* without gaps, aligned, and in the formula's dtype */
    GPU_MAP_ALIGNED,   /* each vector lies together, and is aligned */
    GPU_MAP_UNALIGNED, /* each vector lies together; only for inputs of the formula's dtype */
    GPU_MAP_REPEAT,    /* each vector repeats one value */
    GPU_MAP_SCALAR
} gpu_map_access;

typedef struct gpu_map_operand {
    char *data;
    int64_t strides[GPU_MAP_DIMS]; /* in bytes; the first is from one vector to the next */
    gpu_map_access access;
    uint16_t is_flat;   /* it has no gaps */
    uint16_t is_shared; /* it is broadcast along some axis */
} gpu_map_operand;

/* n / size is (n + n * multiplier / 2^32) / 2^shift, for any n of 32 bits. */
typedef struct gpu_map_extent {
    uint32_t size, multiplier, shift;
} gpu_map_extent;

typedef struct gpu_map_vectors_args {
    gpu_map_common common;
    int64_t count;          /* of values */
    uint32_t block_vectors; /* of each operand; a multiple of GPU_THREADS */
    uint32_t direct_blocks; /* the first so many are full, and have only GPU_MAP_DIRECT operands */
    uint32_t ahead;         /* a block prefetches for the one this far on, */
    uint32_t prefetching;   /* if it is among the first so many */
    uint32_t ndim;
    gpu_map_extent extents[GPU_MAP_DIMS - 1]; /* the first counts vectors */
    gpu_map_operand operands[ISO_MAX_OPERANDS];
    gpu_map_more more;
} gpu_map_vectors_args;

/* ---- In tiles ---- */

enum { GPU_MAP_MOST_TILES = 4, GPU_MAP_ACCESS_BITS = 4 };

/* A tile has 2^this slots. */
#define GPU_MAP_TILE_BITS(bytes, most_inputs)                                                      \
    (GPU_THREAD_BITS + GPU_MAP_ACCESS_BITS - ((bytes) == 8) - ((most_inputs) > 2 && (bytes) > 2))

/* A wide tile is moved in vectors, and has GPU_MAP_VECTORS of them for each thread. */
enum { GPU_MAP_WIDE_BYTES = 16 * GPU_MAP_VECTORS * GPU_THREADS };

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
    /* In a wide tile, the `shared` of each value of a vector. They are 0 if those stay together. */
    uint32_t value_steps[8];
} gpu_map_walk;

typedef struct gpu_map_tiles_args {
    gpu_map_common common;
    gpu_tiles tiles;
    uint64_t one; /* in the dtype, repeated; slots past the tensor's edge get it */
    uint32_t block_tiles;
    uint32_t is_wide;
    gpu_map_walk walks[ISO_MAX_OPERANDS];
    gpu_map_more more;
} gpu_map_tiles_args;
