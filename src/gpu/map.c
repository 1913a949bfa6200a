#include "gpu/map.h"

#include <stdlib.h>

enum { WARP_BITS = 5, BANKS = 0x7c /* the bits of an address that choose one */ };

/* A block takes several tiles only where this many blocks remain, to even out their ends. */
enum { MANY_BLOCKS = 4096 };

/* A broadcast counts as the longest step. */
static uint64_t distance(int64_t stride) { return (uint64_t)llabs(stride) - 1; }

/* Grows the tile along the shortest step that it lacks, in x and in y by turns. */
static void shape_tile(gpu_tiles *tiles, gpu_slot_bits *slot)
{
    for (uint32_t turn = 0; turn < slot->total; turn++) {
        uint32_t best = 0;
        uint64_t shortest = UINT64_MAX;
        for (uint32_t i = 0; i < tiles->ndim; i++) {
            const gpu_tile_dim *d = &tiles->dims[i];
            if (INT64_C(1) << d->bits >= d->dim.size)
                continue;
            const uint64_t step = distance(turn % 2 ? d->dim.x : d->dim.y);
            if (step < shortest || shortest == UINT64_MAX) {
                shortest = step;
                best = i;
            }
        }
        iso_gpu_assign_bits(tiles, slot, best, 1);
    }
}

static void sort_steps(gpu_step *steps, uint32_t count, bool by_y)
{
    for (uint32_t i = 1; i < count; i++)
        for (gpu_step *s = steps + i;
             s > steps && distance(by_y ? s[0].y : s[0].x) < distance(by_y ? s[-1].y : s[-1].x);
             s--) {
            const gpu_step later = s[-1];
            s[-1] = s[0];
            s[0] = later;
        }
}

/* Gives each step that a warp's stores span a bank bit of its own, while there are any. */
static void spread_over_banks(gpu_step *steps, int64_t word_bytes)
{
    uint32_t spare = BANKS & ~((uint32_t)word_bytes - 1);
    for (uint32_t bit = 0; bit < WARP_BITS; bit++)
        spare &= ~steps[bit].shared;
    for (uint32_t bit = 0; bit < WARP_BITS; bit++)
        if (steps[bit].shared > BANKS) {
            steps[bit].shared |= (spare & -spare) << 16;
            spare &= spare - 1;
        }
}

static void plan_walk(gpu_walk *walk, const gpu_step *steps, uint32_t count)
{
    iso_gpu_walk(walk, steps, count);
    for (uint32_t i = 0; i < (1U << count) / GPU_THREADS; i++)
        walk->access_steps[i].shared = GPU_MAP_ADDRESS(walk->access_steps[i].shared);
}

iso_status iso_gpu_plan_map(gpu_map_args *args, const iso_layout *layout, int64_t word_bytes,
                            int64_t words)
{
    *args = (gpu_map_args){.tiles = {.y = layout->y, .x = layout->x}};
    gpu_tiles *tiles = &args->tiles;
    if (words > 1)
        tiles->dims[tiles->ndim++].dim = iso_dim_of(words, word_bytes, word_bytes);
    for (const iso_dim *d = layout->dims; d < layout->dims + layout->ndim; d++)
        tiles->dims[tiles->ndim++].dim =
            iso_dim_of(d->size, d->y * words * word_bytes, d->x * words * word_bytes);
    gpu_slot_bits slot = {.total = GPU_MAP_TILE_BITS(word_bytes)};
    shape_tile(tiles, &slot);
    ISO_TRY(iso_gpu_count_tiles(tiles, &slot));
    args->turns = gpu_blocks(tiles->count, MANY_BLOCKS, GPU_MAP_TURNS);

    gpu_step steps[GPU_MAX_TILE_BITS] = {0};
    for (uint32_t bit = 0; bit < slot.total; bit++)
        steps[bit] = iso_gpu_step(tiles, &slot, bit);
    sort_steps(steps, slot.total, false);
    for (uint32_t bit = 0; bit < slot.total; bit++)
        steps[bit].shared = (uint32_t)word_bytes << bit;
    sort_steps(steps, slot.total, true);
    spread_over_banks(steps, word_bytes);
    plan_walk(&args->stores, steps, slot.total);
    sort_steps(steps, slot.total, false);
    plan_walk(&args->loads, steps, slot.total);
    return ISO_OK;
}
