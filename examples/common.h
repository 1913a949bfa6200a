/* What the examples share. */
#pragma once

#include <inttypes.h>
#include <isobit/isobit.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static const iso_device cpu = {ISO_CPU, 0};

static inline void check(iso_status status)
{
    if (status != ISO_OK) {
        fprintf(stderr, "%s\n", iso_last_error());
        exit(EXIT_FAILURE);
    }
}

/* False for a card that is present, but for which the library has no kernels. */
static inline bool is_usable(iso_device device)
{
    iso_device_info info = {.size = sizeof info};
    return iso_device_describe(device, &info) != ISO_ERR_UNAVAILABLE;
}

static const uint64_t empty_digest = 0xcbf29ce484222325U;

/* Goes on from `hash`, with FNV-1a. */
static inline uint64_t digest_bytes(uint64_t hash, const void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * 0x100000001b3U;
    return hash;
}
