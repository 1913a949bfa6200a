/* Generators, as back ends see them. */
#pragma once

#include "runtime/backend.h"

#include <pthread.h>

typedef enum iso_engine { ISO_PHILOX, ISO_TENSORFLOW, ISO_CURAND, ISO_ROCRAND } iso_engine;

struct iso_rng {
    iso_device device;
    const iso_backend *backend;
    iso_engine engine;
    pthread_mutex_t lock; /* held for each call, unless the engine is philox */
    iso_rng_cell *cell;
    struct gpu_slab *slab; /* that the cell is part of */
    iso_xorwow xorwow;
};

static inline size_t iso_xorwow_bytes(uint32_t engines)
{
    return (size_t)engines * (XORWOW_WORDS + 1) * sizeof(uint32_t);
}
