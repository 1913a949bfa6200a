/* What attention's kernels take. */
#pragma once

#include "gpu/tensor_map.h"
#include "ops/attention/order.h"
#include "ops/attention/plan.h"

/* The slots from `first` up to `end` hold all keys that a query sees. If it is `plain`, the mask
 * shows each of them and adds nothing, so no kernel need read the mask. */
typedef struct __attribute__((aligned(16))) gpu_extent {
    int32_t first, end, plain;
} gpu_extent;

enum {
    /* A portable kernel's tile has this many bytes of the work's dtype in each column. */
    GPU_ATTENTION_TILE_BYTES = 128,
    GPU_ATTENTION_COLUMNS = 128, /* the most that an item makes of an output, in any kernel */

    GPU_FEW_PARTS = 5,

    /* Two blocks of the decoding kernel fit a multiprocessor of sm_90. */
    GPU_DECODE_HEADS = 8,
    GPU_DECODE_SHARED_BYTES = 106 * 1024,

    /* The sm_90 kernels have two warp groups that compute, and one that loads. */
    GPU_SM90_ROWS = 128,
    GPU_SM90_GROUP_ROWS = 64,
    GPU_SM90_WARPS = 8,
    GPU_SM90_THREADS = 384,
    GPU_SM90_SHARED_BYTES = 227 * 1024,
    GPU_SM90_TOTAL_BYTES = 2 * GPU_SM90_ROWS * GPU_ATTENTION_COLUMNS * 4,
};

/* Whether each row of a view of 16-bit or 32-bit values can move in aligned pieces of 8 values. */
ISO_INLINE bool moves_in_eights(const iso_attention_view *view, int32_t size)
{
    const uint32_t strides = (uint32_t)(view->batch | view->head | view->row | size);
    return view->column == 1 && strides % 8 == 0 && (uintptr_t)view->data % 16 == 0;
}

typedef enum gpu_gradient { GPU_DQ, GPU_DK, GPU_DV, GPU_DMASK } gpu_gradient;

/* The queries of all heads that share a key head are the rows of one matrix, with the head running
 * fastest. A kernel's work is a list of items: each is a tile of those rows, or of a head's slots.
 */
typedef struct gpu_attention_args {
    iso_attention_plan plan;
    int64_t group; /* heads for each key head */
    int64_t tiles; /* in one key head */
    int64_t items;
    uint32_t blocks;

    /* An extent for each row that the mask has without broadcasting, and the first slot that it
     * shows in each of its batches. */
    gpu_extent *mask_rows, *first_shown;
    int64_t mask_batches, mask_heads, mask_queries;
    uint32_t mask_row_threads;

    /* With more than one part, each segment is an item of its own. Its sums go to a row of
     * `partials`, in batch `part * plan.batch + batch`. Its top and its weight end that row. */
    int32_t parts;
    iso_attention_view partials;

    /* For the gradients. `records` has an attention_record for each query. */
    iso_attention_view dy, dlse, outputs[4];
    gpu_gradient gradient;
    void *records;

    /* An sm_90 kernel multiplies a hidden value by a weight of zero, which is wrong if the value is
     * not finite. So each of its warps says here whether it wrote a NaN. A portable kernel that
     * gets these makes those tiles again. */
    uint8_t *alarms;
    uint32_t alarm_count;
} gpu_attention_args;

typedef struct gpu_attention_sm90_args {
    gpu_tensor_map maps[2]; /* of the other rows: k and v, or q and dy */
    gpu_attention_args shared;
    uint64_t *ticket; /* counts the items taken after each block's first; NULL to take turns */
    uint32_t section; /* key heads whose tiles run together, so that they stay in the L2 cache */
    uint32_t across;  /* items that share a tile's columns */
    float *totals;    /* GPU_SM90_TOTAL_BYTES for each block, if they do not fit shared memory */
    int32_t box_rows; /* in those maps: 8, 16 or 32; or 0 if there are none */
} gpu_attention_sm90_args;
