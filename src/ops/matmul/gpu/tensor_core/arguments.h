/* What the kernels of the tensor-core order take. Shared by host and device. */
#pragma once

#include "gpu/geometry.h"
#include "gpu/tensor_map.h"
#include "ops/matmul/plan.h"

/* A piece is one panel of one part. If there are several, the plan's c is the array of their sums.
 */
typedef struct gpu_tensor_args {
    int64_t part_k;
    int64_t a_part_stride, b_part_stride, c_piece_stride;
    uint32_t panels, pieces;
    uint32_t height, width; /* of a tile, or of a cluster's tiles together */
    uint32_t tiles_across;
    uint32_t band;    /* tiles go this far down before they go across */
    uint32_t walkers; /* the blocks or clusters, which take tiles in turn */
    iso_matmul_plan plan;
} gpu_tensor_args;

enum { GPU_EMULATED_HEIGHT = 32, GPU_EMULATED_WIDTH = 64 };

enum {
    GPU_MMA_SMALL_HEIGHT = 16, /* for a warp */
    GPU_MMA_SMALL_WIDTH = 32,
    GPU_MMA_SQUARE = 128,
    GPU_MMA_THIN_HEIGHT = 32,
    GPU_MMA_THIN_WIDTH = 64,
    GPU_MMA_SHARED_BYTES = 84 * 1024
};

/* ---- sm_90 ---- */

/* X(extra, width, whether it adds up the parts itself) for each kernel. */
// clang-format off
#define GPU_WGMMA_KERNELS(X, extra)                                                                \
    X(extra, 16, 0) X(extra, 32, 0) X(extra, 64, 0) X(extra, 96, 0) X(extra, 128, 0)               \
    X(extra, 160, 0) X(extra, 192, 0) X(extra, 256, 0) X(extra, 128, 1) X(extra, 32, 1)
// clang-format on

enum {
    GPU_WGMMA_DEPTH = 64,      /* of k, in one layer of a stage */
    GPU_WGMMA_ROWS = 64,       /* for each of up to two warp groups that multiply */
    GPU_WGMMA_THREADS = 384,   /* a third group loads */
    GPU_WGMMA_LOADERS = 4,     /* and no fewer stages */
    GPU_WGMMA_KEPT_LEVELS = 2, /* of the sum of parts: see parts.h */
    GPU_WGMMA_MOST_STAGES = 16,
    GPU_WGMMA_SLOT_BYTES = 2048, /* in which a warp passes results to TMA */
    GPU_WGMMA_SLOTS = 2,
    GPU_WGMMA_CONTROL_BYTES = 1024,
    GPU_WGMMA_SHARED_BYTES = 227 * 1024
};

/* The most values of a row that fit a box, if boxes must make up `extent`. */
ISO_INLINE uint32_t gpu_box_width(uint32_t extent)
{
    return extent % 64 == 0 ? 64 : extent % 32 == 0 ? 32 : 16;
}

/* A narrow tile has deeper stages, or it would spend its time on their mbarriers. */
#define GPU_WGMMA_LAYERS(width) ((width) <= 16 ? 4 : (width) <= 32 ? 2 : 1)

/* A map's axes are the two of a matrix, the part or piece, and the batch. */
typedef struct gpu_wgmma_side {
    uint32_t extent; /* the rows of a or columns of b in a stage */
    bool transposed; /* the side, not k, has no gaps */
    bool is_read_once;
} gpu_wgmma_side;

typedef struct gpu_wgmma_args {
    gpu_tensor_map maps[BATCH_BIAS]; /* of c, a and b */
    gpu_wgmma_side a, b;
    uint32_t stages, layers;
    uint32_t parts; /* that a block adds up itself */
    bool paired;    /* Two blocks, one above the other, form a cluster and share b. */
    bool has_c_map;
    float *levels; /* by level, block, and then as the registers hold them */
    gpu_tensor_args tensor;
    iso_layout batch; /* with strides in steps of the maps' last axes */
} gpu_wgmma_args;

ISO_INLINE uint32_t gpu_wgmma_layer_bytes(const gpu_wgmma_args *args)
{
    return (args->a.extent + args->b.extent) * GPU_WGMMA_DEPTH * 2;
}

ISO_INLINE uint32_t gpu_wgmma_stage_bytes(const gpu_wgmma_args *args)
{
    return args->layers * gpu_wgmma_layer_bytes(args);
}

/* Each warp that multiplies has its slots, after the stages. */
ISO_INLINE uint32_t gpu_wgmma_warps(const gpu_wgmma_args *args)
{
    return args->a.extent > GPU_WGMMA_ROWS ? 8 : 4;
}

ISO_INLINE uint32_t gpu_wgmma_shared_bytes(const gpu_wgmma_args *args)
{
    return GPU_WGMMA_CONTROL_BYTES + args->stages * gpu_wgmma_stage_bytes(args) +
           gpu_wgmma_warps(args) * GPU_WGMMA_SLOTS * GPU_WGMMA_SLOT_BYTES;
}
