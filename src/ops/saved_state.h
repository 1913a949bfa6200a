/* A generator's state as bytes. docs/random.md gives the format. */
#pragma once

#include "runtime/backend.h"

enum { ISO_SAVED_STATE_BYTES = 52 };

void iso_state_encode(uint8_t *bytes, iso_rng_state state);
iso_status iso_state_decode(const uint8_t *bytes, size_t size, iso_rng_state *state);
