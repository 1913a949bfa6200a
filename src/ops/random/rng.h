/* Generators, as back ends see them. */
#pragma once

#include "ops/random/backend.h"

#include <pthread.h>

typedef enum iso_engine {
    ISO_PHILOX,
    ISO_TENSORFLOW,
    ISO_CURAND,
    ISO_ROCRAND,
    ISO_TORCH_CUDA,
    ISO_TORCH_CPU,
    ISO_JAX
} iso_engine;

struct iso_rng {
    iso_device device;
    const iso_backend *memory; /* that allocates its words */
    const iso_random_backend *backend;
    iso_engine engine;
    pthread_mutex_t lock; /* held for each call, unless the engine is philox */
    iso_rng_cell *cell;
    struct gpu_slab *slab; /* that the cell is part of */
    uint64_t setting;      /* the host's copy of `high`, for torch-cuda's card and jax's reuse */
    uint32_t *words;       /* the rest of the state, in the device's memory, or null */
    size_t word_bytes;
    iso_xorwow xorwow;
};
