/* Where a draw's random words come from: a generator, or a key for each row. */
#pragma once

#include "ops/random/rng.h"

typedef struct iso_source {
    bool is_keyed;
    iso_rng *rng;
    const iso_shard *shard;             /* may be null */
    const iso_tensor *keys, *positions; /* the positions may be null */
} iso_source;

static inline iso_engine iso_source_engine(const iso_source *source)
{
    return source->is_keyed ? ISO_PHILOX : source->rng->engine;
}

/* Gives the number of elements in the whole. `shard` may be null. */
iso_status iso_check_shard(const iso_tensor *y, const iso_shard *shard, int64_t *whole);

/* Checks the stream, y and the source, and gives the number of elements in the whole. */
iso_status iso_check_source(const iso_stream *stream, const iso_tensor *y, const iso_source *source,
                            int64_t *whole);

/* For a y that is not empty, gives a view whose offsets, after plan->first, are the indices of y's
 * elements. It sets that field, and the keys. */
iso_tensor iso_place(iso_random_plan *plan, const iso_tensor *y, const iso_source *source);
