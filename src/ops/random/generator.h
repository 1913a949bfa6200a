#pragma once

#include "ops/random/engine.h"

/* That both exist and are on one device. */
iso_status iso_check_generator(const iso_stream *stream, const iso_rng *rng);

/* These bracket a call's use of the state. The second passes a status through. */
void iso_rng_lock(iso_rng *rng);
iso_status iso_rng_unlock(iso_rng *rng, iso_status status);

/* Queues a change to a whole state, for a caller that holds the lock. */
iso_status iso_rng_replace(iso_stream *stream, iso_rng *rng, iso_rng_state state);
