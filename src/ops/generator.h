#pragma once

#include <isobit/random.h>

#include "runtime/backend.h"

struct iso_rng {
    iso_device device;
    const iso_backend *backend;
    iso_rng_state *state; /* in the device's memory */
};

/* That both exist and are on one device. */
iso_status iso_check_generator(const iso_stream *stream, const iso_rng *rng);

/* With `before` set, waits, and gives the state that it found. */
iso_status iso_rng_advance(iso_stream *stream, iso_rng *rng, uint64_t blocks,
                           iso_rng_state *before);
