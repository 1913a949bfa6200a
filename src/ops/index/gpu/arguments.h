/* What index_add's kernels take.
 *
 * index_sort.cu sorts the keys: first in tiles, and then by merging runs of them. Many keys are
 * quicker in index_radix.cu. index_add.cu sums the segments, in levels. The first level sums groups
 * of INDEX_GROUP rows of `values`, counted from the segment's start. If a segment is one group, its
 * sum goes to x. Otherwise each group's sum is a row of scratch, and the next level sums groups of
 * INDEX_UPPER_GROUP such rows.
 *
 * No block waits for another, and there are no atomics. */
#pragma once

#include "gpu/geometry.h"
#include "ops/index/plan.h"

enum {
    INDEX_TILE_BITS = GPU_THREAD_BITS + 1,
    INDEX_SEARCH_BITS = 2,                      /* of the runs that one thread searches */
    INDEX_MOST_TEAM_BITS = GPU_THREAD_BITS - 5, /* of the threads that search for one key */
    INDEX_RADIX_TILE_BITS = GPU_THREAD_BITS + 4,
    INDEX_MOST_DIGIT_BITS = 9,
    INDEX_RADIX_COLUMNS = 4, /* of its table, that a block sums */
    INDEX_GROUP_BITS = 5,
    INDEX_GROUP = 1 << INDEX_GROUP_BITS,
    INDEX_UPPER_GROUP_BITS = 10,
    INDEX_UPPER_GROUP = 1 << INDEX_UPPER_GROUP_BITS,
    INDEX_STEPS = 8, /* the accesses that a lane makes along one tile of a row */
    INDEX_UPPER_STEPS = 4,
    INDEX_WINDOW = 4 * GPU_THREADS, /* the keys that a block of the narrow first level reads */
    INDEX_WINDOW_STEP = INDEX_WINDOW - INDEX_GROUP /* it sums the groups that start in so many */
};

typedef struct gpu_index_tiles_args {
    iso_index_plan plan;
    uint64_t *keys;
    int64_t first; /* the number of this launch's first block */
} gpu_index_tiles_args;

/* Merges each 2^(INDEX_SEARCH_BITS + team_bits) runs of 2^run_bits keys into one. */
typedef struct gpu_index_merge_args {
    const uint64_t *from;
    uint64_t *to;
    int64_t first;
    uint32_t count, run_bits, team_bits;
} gpu_index_merge_args;

typedef struct gpu_index_radix_args {
    iso_index_plan plan;
    const uint64_t *from; /* NULL in the first pass, which reads the index */
    uint64_t *tiles, *to;
    uint32_t *table;
    int64_t first;
    uint32_t shift, bits; /* of the digit */
} gpu_index_radix_args;

typedef struct gpu_index_add_args {
    iso_index_plan plan;
    const uint64_t *keys;
    iso_index_fault *fault; /* for a plan without a status */
    const void *from;       /* the rows that the level below left */
    void *to;               /* the rows for the level above */
    int64_t first;
    int64_t first_column, columns; /* the batch; a row of scratch has this many sums */
    uint32_t tiles;                /* along a row */
    uint32_t lane_bits;            /* 2^this threads share a row's tile */
    uint32_t unit_bits;            /* a row of `from` stands for up to 2^this keys */
} gpu_index_add_args;

/* Each window of 2^unit_bits keys has two rows of scratch. At most two groups of segments that are
 * longer than a window can start in it: the first group of one, and a later group of another. */
ISO_INLINE int64_t index_scratch_rows(int64_t count, uint32_t unit_bits)
{
    return count > INT64_C(1) << unit_bits ? 2 * (((count - 1) >> unit_bits) + 1) : 0;
}
