/* Draws from torch's engines, whose state moves by what is drawn as well as by how much. */
#pragma once

#include "ops/random/rng.h"

/* Within the generator's lock. `whole` counts the values, and may be 0 only for torch-cpu. */
iso_status iso_draw_torch(iso_stream *stream, const iso_rng *rng, const iso_random_plan *draw,
                          int64_t whole);
