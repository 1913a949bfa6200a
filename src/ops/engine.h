/* What sets each engine's state apart: its name, how it is seeded, and how it moves. */
#pragma once

#include "runtime/rng.h"

/* In any letter case. NULL is philox. */
iso_status iso_engine_named(const char *name, iso_engine *engine);
const char *iso_engine_name(iso_engine engine);

static inline bool iso_is_xorwow(iso_engine engine)
{
    return engine == ISO_CURAND || engine == ISO_ROCRAND;
}

/* How many XORWOW engines a generator has, or 0. */
uint32_t iso_xorwow_engines(iso_engine engine);

/* `options` may be null. */
iso_status iso_engine_start(iso_engine engine, uint64_t seed, const iso_rng_options *options,
                            iso_rng_state *state);

iso_rng_change iso_engine_skip(iso_engine engine, uint64_t delta);

/* The key of child number `child` of a spawn that found the state `parent`. */
uint64_t iso_engine_child_key(iso_engine engine, iso_rng_state parent, uint64_t child);
