/* Where a draw's output lies within the whole, for engines that cannot start at any value. */
#pragma once

#include "ops/random/plan.h"

/* How many of the output's elements lie before an index of the whole. */
static inline int64_t iso_elements_before(const iso_random_plan *draw, uint64_t index)
{
    if (!draw->layout.count || index <= (uint64_t)draw->first)
        return 0;
    uint64_t rest = index - (uint64_t)draw->first;
    int64_t count = 0;
    for (int d = draw->layout.ndim - 1; d >= 0; d--) {
        const uint64_t step = (uint64_t)draw->layout.dims[d].x;
        const int64_t size = draw->layout.dims[d].size;
        const uint64_t steps = step == 1 ? rest : rest / step;
        const int64_t at = steps < (uint64_t)size ? (int64_t)steps : size - 1;
        count = count * size + at;
        rest -= (uint64_t)at * step;
    }
    return count + (rest > 0);
}

/* A shard, cut at each long gap between its values. An engine steps through the gaps within a part,
 * and jumps over those between parts. */
typedef struct iso_shard_parts {
    const iso_random_plan *draw;
    int64_t count;    /* 0 for an empty shard */
    int64_t elements; /* in each */
    int64_t reach;    /* the values of the whole from a part's first to its last */
    int ndim;         /* the fastest axes, which a part has whole */
} iso_shard_parts;

/* A jump costs about as much as `long_gap` steps. Refuses a shard whose gaps would take too long,
 * since a call cannot be interrupted. */
iso_status iso_cut_shard(iso_shard_parts *parts, const iso_random_plan *draw, int64_t long_gap);

/* A draw of that part alone, from the same whole. */
iso_random_plan iso_shard_part(const iso_shard_parts *parts, int64_t number);
