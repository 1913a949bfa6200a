/* What the kernels of sample and topk take. No block waits for another.
 *
 * An entry is a key above the inverted index. So no two of a row are equal, and the greater ranks
 * higher. It has twice a key's 32 or 64 bits, and is never 0, which stands for no entry. */
#pragma once

#include "gpu/geometry.h"
#include "ops/sample/plan.h"

/* ---- sample ----
 *
 * In a batch of many tiny rows, each takes one thread of sample_tiny. A row of up to one tile
 * takes one block of sample_draw. For a long row, three kernels with a block for each
 * tile do most of the work first:
 * 1. sample_peaks finds each tile's greatest key.
 * 2. sample_count makes a histogram, of tokens if the row has a top-k, or else of their weights.
 * 3. sample_gather finds the bin of the cut. It lists the tokens that have to be ranked, and sums
 *    the weights of those that are sure to be kept.
 * If the list overflows, sample_draw ranks the whole row by itself. */

enum {
    SAMPLE_PER_THREAD = 16,
    SAMPLE_WARP_BITS = 9, /* of the logits that lie together in one warp */
    SAMPLE_TILE = SAMPLE_PER_THREAD * GPU_THREADS,
    SAMPLE_BINS_PER_THREAD = 4
};

typedef struct gpu_sample_row {
    iso_sample_settings settings;
    uint64_t listed;
    uint64_t need;               /* without a top-k: the weight that top-p needs of the list */
    uint64_t spans[GPU_THREADS]; /* the weight of the tokens that are sure to be kept */
    uint64_t bins[SAMPLE_BINS_PER_THREAD * GPU_THREADS];
} gpu_sample_row;

typedef struct gpu_sample_args {
    iso_sample_plan plan;
    /* Scratch for the batch's rows. All are NULL for short rows. */
    void *lists;
    gpu_sample_row *rows;
    uint64_t *peaks;
    int64_t first_row; /* of the batch */
    int64_t first;     /* the number of this launch's first block */
    uint32_t tiles, list_room, index_bits;
    uint32_t span_bits; /* a row is cut into at most GPU_THREADS spans of 2^this logits */
} gpu_sample_args;

/* ---- topk ----
 *
 * topk_short ranks a row within one warp. For a longer row, topk_tiles keeps each tile's best
 * entries. If k is small, it then does the same to those, until one tile is left. Otherwise it
 * sorts them, and topk_merge merges the sorted runs in pairs. The last kernel writes the outputs.
 */

enum { TOPK_PER_LANE = 8, TOPK_PER_WARP = 32 * TOPK_PER_LANE, TOPK_TILE_BYTES = 32 << 10 };

typedef struct gpu_topk_args {
    iso_topk_plan plan;
    const void *from; /* the last kernel's entries, or NULL to read x */
    void *to;         /* or NULL to write the outputs */
    int64_t first_row, first;
    int64_t length;       /* of a row of `from`, or of x */
    int64_t run;          /* of `from`, in topk_merge */
    int64_t pieces, kept; /* a row of `to` has this many runs, of this many entries */
    uint32_t index_bits, team_bits;
    bool sorts;
} gpu_topk_args;
