/* The CPU's two ways to do index_add: from sorted keys, in tasks, or in the order of the index. */
#pragma once

#include "cpu/kernels/kernel.h"
#include "ops/index/plan.h"
#include "runtime/sizes.h"

/* A task takes some columns of the segments that start within a range of the keys. */
typedef struct index_share {
    const uint64_t *keys;
    int64_t begin, end; /* whole segments */
    int64_t first_column, columns;
    bool by_rows; /* a row at a time, or else a column at a time */
} index_share;

/* A stack of pairwise sums has at most LEVELS. Rows are prefetched up to KEYS_AHEAD keys early. */
enum { LEVELS = 30, KEYS_AHEAD = 16 };

/* Without a sort, each slot of a float column keeps a block of values, the sums of so many levels
 * above that, and a count. */
enum { INDEX_BLOCK_BITS = 4, INDEX_BLOCK = 1 << INDEX_BLOCK_BITS };

static inline int64_t index_pending_levels(const iso_index_plan *plan)
{
    return max_i64((int64_t)plan->position_bits + 1 - INDEX_BLOCK_BITS, 0);
}

/* For one dtype of sums. */
typedef struct index_kernels {
    void (*add_sorted)(const iso_index_plan *plan, const index_share *share);
    /* Gives the status. It checks the indices only for floats. */
    int64_t (*add_unsorted)(const iso_index_plan *plan, void *scratch);
} index_kernels;

extern const index_kernels PER_ISA(iso_cpu_index_F32), PER_ISA(iso_cpu_index_F64),
    PER_ISA(iso_cpu_index_U32), PER_ISA(iso_cpu_index_U64);
