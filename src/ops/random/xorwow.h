/* Draws from XORWOW, whose engines must step or jump over every item of the whole. Both calls are
 * for a caller that holds the generator's lock. */
#pragma once

#include "ops/random/rng.h"

/* `whole` counts the values. */
iso_status iso_draw_xorwow(iso_stream *stream, const iso_rng *rng, const iso_random_plan *draw,
                           int64_t whole);

iso_status iso_skip_xorwow(iso_stream *stream, const iso_rng *rng, uint64_t words);
