/* What sets each engine's state apart: its name, how it is seeded, and how it moves. */
#pragma once

#include "ops/random/rng.h"

/* In any letter case. NULL is philox. */
iso_status iso_engine_named(const char *name, iso_engine *engine);
const char *iso_engine_name(iso_engine engine);

static inline bool iso_is_xorwow(iso_engine engine)
{
    return engine == ISO_CURAND || engine == ISO_ROCRAND;
}

static inline bool iso_is_torch(iso_engine engine)
{
    return engine == ISO_TORCH_CUDA || engine == ISO_TORCH_CPU;
}

/* Whether the state's `high` is a setting, which the host must know. */
static inline bool iso_has_setting(iso_engine engine)
{
    return engine == ISO_TORCH_CUDA || engine == ISO_JAX;
}

/* How many XORWOW engines a generator has, or 0. */
uint32_t iso_xorwow_engines(iso_engine engine);

/* `options` may be null. `setting` is the one to keep unless they give another, or 0. */
iso_status iso_engine_start(iso_engine engine, uint64_t seed, const iso_rng_options *options,
                            uint64_t setting, iso_rng_state *state);

/* Whether the engine can be in a state that was read. */
bool iso_engine_holds(iso_engine engine, iso_rng_state state);

iso_rng_change iso_engine_skip(iso_engine engine, uint64_t delta);

/* How a spawn of `count` moves the parent. */
iso_rng_change iso_engine_spawn(const iso_rng *rng, uint64_t count);

/* Child number `child` of a spawn that found the state `parent`. */
iso_rng_state iso_engine_child(iso_engine engine, iso_rng_state parent, uint64_t child);
