/* What the kernels of the fma order and the gather take. Shared by host and device. */
#pragma once

#include "gpu/geometry.h"
#include "ops/matmul/plan.h"

/* The tiles of matmul.cu and matmul_narrow.cu, as X(type, rows, columns, more). The latter's F32
 * kernels also take halves. */
// clang-format off
#define GPU_WIDE_TILES(X, more)                                                                    \
    X(halves, 128, 128, more) X(F32, 128, 128, more) X(F32, 64, 256, more)                         \
    X(F64, 128, 64, more) X(F64, 64, 128, more) X(F64, 32, 128, more)
#define GPU_NARROW_TILES(X, more)                                                                  \
    X(F32, 4, 8, more) X(F32, 8, 32, more) X(F32, 16, 32, more) X(F32, 32, 32, more)               \
    X(F64, 4, 8, more) X(F64, 16, 32, more)
// clang-format on

enum { GPU_NARROW_WARPS = GPU_THREADS / 32, GPU_NARROW_SHARED = 96 << 10 };

/* Of the tile of one column that a thread of matmul_dots.cu takes, if k is short. */
enum { GPU_SHALLOW_ROWS = 8 };

/* The tile of matmul_f64_sm90.cu, and its shared memory: the panel's sums, and three stages. */
enum { GPU_LARGE_SIDE = 128, GPU_LARGE_SHARED = 224 << 10 };

/* Whether a side's values lie closer together along k. */
ISO_INLINE bool gpu_lies_along_k(const iso_matmul_side *s)
{
    return s->size == 1 || (s->stride < 0 ? -s->stride : s->stride) >
                               (s->k_stride < 0 ? -s->k_stride : s->k_stride);
}

/* A task is one tile of one matrix, for one piece of k. A piece is a panel or a run of one part. */
typedef struct gpu_matmul_args {
    iso_matmul_plan plan;
    void *sums;    /* as gather.h says; if null, there is one piece, and it goes to c */
    int64_t first; /* the number of this launch's first block */
    int64_t part_depth;
    uint32_t tasks, tiles_down, tiles_across, matrices;
    uint32_t pieces, piece_depth; /* in each part, and the most steps of k in each */

    /* For the kernels whose blocks take several tasks. `ways` of a task's runs go at once. */
    uint32_t block_tasks, ways;
} gpu_matmul_args;

enum { GPU_GATHER_BATCH = 8 }; /* panels that a thread loads at once */

typedef struct gpu_gather_args {
    iso_matmul_plan plan;
    void *sums;
    int64_t first;                 /* the number of this launch's first block */
    int64_t count;                 /* of the sums in a piece */
    uint32_t pieces, panel_pieces; /* in a part, and in a whole panel */
    uint32_t panel_bits;           /* a part is padded to 2^panel_bits panels */
    uint32_t slice_bits, leaves;   /* an element has 2^slice_bits threads, with `leaves` each */
} gpu_gather_args;
