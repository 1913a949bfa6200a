#include "gpu/map_tiles.h"

#include "gpu/tiles.h"

#include <stdlib.h>

enum { WARP_BITS = 5, BANKS = 0x7c /* the bits of an address that choose one */ };

/* A block takes several tiles only where this many blocks remain, to even out their ends. */
enum { MANY_BLOCKS = 4096 };

/* A broadcast counts as the longest step. */
static uint64_t distance(int64_t stride) { return (uint64_t)llabs(stride) - 1; }

/* The first input whose shortest step is along another axis than y's. If there is none, y. */
static int crossing_operand(const iso_layout *layout)
{
    for (int k = 1; k < layout->operands; k++)
        for (int d = 1; d < layout->ndim && layout->dims[0].strides[k]; d++)
            if (distance(layout->dims[d].strides[k]) < distance(layout->dims[0].strides[k]))
                return k;
    return 0;
}

/* Grows the tile along the shortest step that it lacks, alternately in y and in that input. */
static void shape_tile(gpu_tiles *tiles, gpu_slot_bits *slot, int crossing)
{
    for (uint32_t bit = 0; bit < slot->total; bit++) {
        uint32_t best = 0;
        uint64_t shortest = UINT64_MAX;
        for (uint32_t i = 0; i < tiles->ndim; i++) {
            const gpu_tile_dim *d = &tiles->dims[i];
            if (INT64_C(1) << d->bits >= d->dim.size)
                continue;
            const uint64_t step = distance(d->dim.strides[bit % 2 ? crossing : 0]);
            if (step < shortest || shortest == UINT64_MAX) {
                shortest = step;
                best = i;
            }
        }
        iso_gpu_assign_bits(tiles, slot, best, 1);
    }
}

/* A tile's bits, shortest step first. */
typedef struct bit_order {
    uint32_t bits[GPU_MAX_TILE_BITS];
    int64_t offsets[GPU_MAX_TILE_BITS];
} bit_order;

/* Gives one operand's offsets, in the order of the operand `by`. */
static bit_order order_bits(const gpu_tiles *tiles, const gpu_slot_bits *slot, int operand, int by)
{
    bit_order order = {0};
    uint64_t keys[GPU_MAX_TILE_BITS];
    for (uint32_t bit = 0; bit < slot->total; bit++) {
        const iso_dim *dim = &tiles->dims[slot->each[bit].dim].dim;
        const int64_t count = INT64_C(1) << slot->each[bit].power;
        const uint64_t key = distance(dim->strides[by] * count);
        uint32_t at = bit;
        for (; at > 0 && key < keys[at - 1]; at--) {
            keys[at] = keys[at - 1];
            order.bits[at] = order.bits[at - 1];
            order.offsets[at] = order.offsets[at - 1];
        }
        keys[at] = key;
        order.bits[at] = bit;
        order.offsets[at] = dim->strides[operand] * count;
    }
    return order;
}

/* Shared memory holds a tile in the crossing input's order. Each bit that a warp's stores span then
 * gets a bank bit of its own, while there are any. */
static void place_bits(uint32_t *shared, const gpu_tiles *tiles, const gpu_slot_bits *slot,
                       int crossing, uint32_t size)
{
    const bit_order loads = order_bits(tiles, slot, crossing, crossing);
    const bit_order stores = order_bits(tiles, slot, 0, 0);
    for (uint32_t i = 0; i < slot->total; i++)
        shared[loads.bits[i]] = size << i;
    uint32_t spare = BANKS & ~(size - 1);
    for (uint32_t i = 0; i < WARP_BITS; i++)
        spare &= ~shared[stores.bits[i]];
    for (uint32_t i = 0; i < WARP_BITS; i++)
        if (shared[stores.bits[i]] > BANKS) {
            shared[stores.bits[i]] |= (spare & -spare) << 16;
            spare &= spare - 1;
        }
}

static void plan_walk(gpu_map_walk *walk, const gpu_tiles *tiles, const gpu_slot_bits *slot,
                      const uint32_t *shared, int operand)
{
    /* An input that is broadcast along y's rows follows y. */
    const bit_order order =
        order_bits(tiles, slot, operand, tiles->dims[0].dim.strides[operand] ? operand : 0);
    walk->access_steps[0] = (gpu_map_step){0};
    for (uint32_t i = 0, known = 1; i < slot->total; i++) {
        const uint32_t bit = order.bits[i];
        const gpu_map_step step = {order.offsets[i], iso_gpu_step(tiles, slot, bit).place,
                                   shared[bit]};
        if (i < GPU_THREAD_BITS) {
            walk->thread_steps[i] = step;
            continue;
        }
        for (const gpu_map_step *s = walk->access_steps; s < walk->access_steps + known; s++)
            walk->access_steps[known + (s - walk->access_steps)] =
                (gpu_map_step){s->offset + step.offset, s->place + step.place,
                               s->shared ^ GPU_MAP_ADDRESS(step.shared)};
        known *= 2;
    }
}

iso_status iso_gpu_plan_map_tiles(gpu_map_tiles_args *args, const iso_map *map, int most_inputs)
{
    const iso_layout *layout = &map->layout;
    gpu_tiles *tiles = &args->tiles;
    *tiles = (gpu_tiles){.ndim = (uint32_t)layout->ndim};
    for (int k = 0; k < layout->operands; k++) {
        tiles->data[k] = layout->data[k];
        for (int d = 0; d < layout->ndim; d++) {
            tiles->dims[d].dim.size = layout->dims[d].size;
            tiles->dims[d].dim.strides[k] = layout->dims[d].strides[k] * args->common.sizes[k];
        }
    }
    const uint32_t size = (uint32_t)dtype_bytes(map->dtype);
    const int crossing = crossing_operand(layout);
    gpu_slot_bits slot = {.total = GPU_MAP_TILE_BITS(size, most_inputs)};
    shape_tile(tiles, &slot, crossing);
    ISO_TRY(iso_gpu_count_tiles(tiles, &slot));
    args->block_tiles = gpu_blocks(tiles->count, MANY_BLOCKS, GPU_MAP_MOST_TILES);

    uint32_t shared[GPU_MAX_TILE_BITS] = {0};
    place_bits(shared, tiles, &slot, crossing, size);
    for (int k = 0; k < layout->operands; k++)
        plan_walk(&args->walks[k], tiles, &slot, shared, k);
    return ISO_OK;
}
