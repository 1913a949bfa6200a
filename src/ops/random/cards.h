/* The card whose stream torch-cuda gives. */
#pragma once

#include <isobit/random.h>

/* A card's capacity is at most this, which keeps a round's values within 32 bits. */
enum { ISO_MAX_CAPACITY = 1 << 24 };

/* The most threads that torch launches on the card that the options describe. If they describe
 * none, *capacity stays, unless it is 0. */
iso_status iso_card_capacity(const iso_rng_options *options, uint64_t *capacity);
