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

/* The axis along which an operand is all aligned vectors of the formula's dtype, or -1. */
static int vector_axis(const iso_map *map, int k)
{
    const iso_layout *layout = &map->layout;
    const int64_t width = 16 / dtype_bytes(map->dtype);
    if (map->dtypes[k] != map->dtype || (uintptr_t)layout->data[k] % 16)
        return -1;
    int axis = -1;
    for (int d = 0; d < layout->ndim; d++) {
        if (axis < 0 && layout->dims[d].strides[k] == 1 && layout->dims[d].size % width == 0)
            axis = d;
        else if (layout->dims[d].strides[k] % width)
            return -1;
    }
    return axis;
}

/* A wide tile holds twice the 16-bit values, so a small call would leave multiprocessors idle. */
static bool suits_wide_tiles(const iso_map *map, int64_t processors)
{
    if (dtype_bytes(map->dtype) == 2 && map->layout.count < processors * GPU_MAP_WIDE_BYTES / 4)
        return false;
    bool suits = map->layout.operands <= 3 && dtype_bytes(map->dtype) > 1 && !vector_axis(map, 0);
    for (int k = 1; suits && k < map->layout.operands; k++)
        suits = map->on_cpu[k] || vector_axis(map, k) >= 0;
    return suits;
}

/* Grows the tile along the shortest step that it lacks, alternately in y and in that input. */
static void shape_tile(gpu_tiles *tiles, gpu_slot_bits *slot, int crossing)
{
    for (uint32_t bit = slot->assigned; bit < slot->total; bit++) {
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

static bool is_transposed(const gpu_slot_bits *slot, const bit_order *order, uint32_t value_bits)
{
    return value_bits && slot->each[order->bits[0]].dim;
}

/* The bits that count the values of an access, then those of a thread's number, and then those
 * that count its accesses. A thread that transposes vectors gets neighbours in y. */
static bit_order walk_order(const gpu_tiles *tiles, const gpu_slot_bits *slot, int operand,
                            uint32_t value_bits)
{
    /* A value at a time, an input that is broadcast along y's rows follows y. */
    const bool follows = !value_bits && !tiles->dims[0].dim.strides[operand];
    const bit_order order = order_bits(tiles, slot, operand, follows ? 0 : operand);
    if (!is_transposed(slot, &order, value_bits))
        return order;
    const uint32_t group_bits = value_bits < 2 ? value_bits : 2;
    const uint32_t first_access = value_bits + GPU_THREAD_BITS;
    bit_order moved = order;
    for (uint32_t i = 0, next = 0; i < slot->total; i++) {
        next += next == first_access ? group_bits : 0;
        const uint32_t to = order.bits[i] < group_bits ? first_access + order.bits[i] : next++;
        moved.bits[to] = order.bits[i];
        moved.offsets[to] = order.offsets[i];
    }
    return moved;
}

/* Shared memory holds a tile in the order of the operand `home`. Each bit that the other operand's
 * threads span in one cycle then gets a bank bit of its own, while there are any. */
static void place_bits(uint32_t *shared, const gpu_tiles *tiles, const gpu_slot_bits *slot,
                       int home, int other, uint32_t size, uint32_t value_bits)
{
    const bit_order at_home = order_bits(tiles, slot, home, home);
    const bit_order across = walk_order(tiles, slot, other, value_bits);
    const uint32_t *lanes = across.bits + value_bits;
    const uint32_t lane_bits = !value_bits ? WARP_BITS : size == 2 ? 4 : 3;
    for (uint32_t i = 0; i < slot->total; i++)
        shared[at_home.bits[i]] = size << i;
    uint32_t spare = BANKS & ~((size << value_bits) - 1);
    for (uint32_t i = 0; i < lane_bits; i++)
        spare &= ~shared[lanes[i]];
    for (uint32_t i = 0; i < lane_bits; i++)
        if (shared[lanes[i]] > BANKS) {
            shared[lanes[i]] |= (spare & -spare) << 16;
            spare &= spare - 1;
        }
}

static void plan_walk(gpu_map_walk *walk, const gpu_tiles *tiles, const gpu_slot_bits *slot,
                      const uint32_t *shared, int operand, uint32_t value_bits)
{
    const bit_order order = walk_order(tiles, slot, operand, value_bits);
    *walk = (gpu_map_walk){0};
    for (uint32_t i = 0; i < value_bits && is_transposed(slot, &order, value_bits); i++)
        for (uint32_t v = 0; v < 1U << i; v++)
            walk->value_steps[v + (1U << i)] =
                walk->value_steps[v] ^ GPU_MAP_ADDRESS(shared[order.bits[i]]);
    for (uint32_t i = value_bits, known = 1; i < slot->total; i++) {
        const uint32_t bit = order.bits[i];
        const gpu_map_step step = {order.offsets[i], iso_gpu_step(tiles, slot, bit).place,
                                   shared[bit]};
        if (i - value_bits < GPU_THREAD_BITS) {
            walk->thread_steps[i - value_bits] = step;
            continue;
        }
        for (const gpu_map_step *s = walk->access_steps; s < walk->access_steps + known; s++)
            walk->access_steps[known + (s - walk->access_steps)] =
                (gpu_map_step){s->offset + step.offset, s->place + step.place,
                               s->shared ^ GPU_MAP_ADDRESS(step.shared)};
        known *= 2;
    }
}

iso_status iso_gpu_plan_map_tiles(gpu_map_tiles_args *args, const iso_map *map, int most_inputs,
                                  int64_t processors)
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
    args->is_wide = suits_wide_tiles(map, processors);
    const uint32_t value_bits = args->is_wide ? (uint32_t)__builtin_ctz(16 / size) : 0;
    if (args->is_wide) {
        slot.total = (uint32_t)__builtin_ctz(GPU_MAP_WIDE_BYTES / size);
        for (int k = 0; k < layout->operands; k++) {
            const int axis = map->on_cpu[k] ? 0 : vector_axis(map, k);
            iso_gpu_assign_bits(tiles, &slot, (uint32_t)axis, value_bits - tiles->dims[axis].bits);
        }
    }
    shape_tile(tiles, &slot, crossing);
    ISO_TRY(iso_gpu_count_tiles(tiles, &slot));
    args->block_tiles =
        gpu_blocks(tiles->count, MANY_BLOCKS, args->is_wide ? 2 : GPU_MAP_MOST_TILES);

    uint32_t shared[GPU_MAX_TILE_BITS] = {0};
    const int home = args->is_wide ? 0 : crossing;
    place_bits(shared, tiles, &slot, home, crossing - home, size, value_bits);
    for (int k = 0; k < layout->operands; k++)
        plan_walk(&args->walks[k], tiles, &slot, shared, k, value_bits);
    return ISO_OK;
}
