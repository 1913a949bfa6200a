#pragma once

#include "ops/engine.h"

/* That both exist and are on one device. */
iso_status iso_check_generator(const iso_stream *stream, const iso_rng *rng);

/* These bracket a call's use of the state. The second passes a status through. */
void iso_rng_lock(iso_rng *rng);
iso_status iso_rng_unlock(iso_rng *rng, iso_status status);

/* Queues a draw, under the generator's lock. With an empty layout, it only advances. */
iso_status iso_rng_run(iso_stream *stream, iso_rng *rng, const iso_random_plan *plan);
