/* Cuts a pair of views into tiles, each of which one block holds in shared memory.
 *
 * A tile has a power of two of slots, and each bit of a slot's number stands for a power of two of
 * elements along one dimension. So a thread finds its elements by adding steps, without dividing.
 */
#pragma once

#include "gpu/launch.h"
#include "gpu/tile_args.h"

enum { GPU_MAX_TILE_BITS = GPU_THREAD_BITS + GPU_ACCESS_BITS };

typedef struct gpu_slot_bits {
    uint32_t total, assigned;
    struct {
        uint32_t dim, power;
    } each[GPU_MAX_TILE_BITS];
} gpu_slot_bits;

/* Gives a dimension up to `most` more bits, as long as it needs them. Returns how many. */
uint32_t iso_gpu_assign_bits(gpu_tiles *tiles, gpu_slot_bits *slot, uint32_t dim, uint32_t most);

/* Hands out the bits that are left, and completes `tiles`. Fails if they are too many. */
iso_status iso_gpu_count_tiles(gpu_tiles *tiles, gpu_slot_bits *slot);

/* The step that one bit stands for, without its `shared`. */
gpu_step iso_gpu_step(const gpu_tiles *tiles, const gpu_slot_bits *slot, uint32_t bit);

/* The first GPU_THREAD_BITS steps count threads, and the rest a thread's accesses. */
void iso_gpu_walk(gpu_walk *walk, const gpu_step *steps, uint32_t count);
