#include "gpu/tiles.h"

uint32_t iso_gpu_assign_bits(gpu_tiles *tiles, gpu_slot_bits *slot, uint32_t dim, uint32_t most)
{
    gpu_tile_dim *d = &tiles->dims[dim];
    uint32_t given = 0;
    for (; given < most && slot->assigned < slot->total && INT64_C(1) << d->bits < d->dim.size;
         given++) {
        slot->each[slot->assigned].dim = dim;
        slot->each[slot->assigned++].power = d->bits++;
    }
    return given;
}

iso_status iso_gpu_count_tiles(gpu_tiles *tiles, gpu_slot_bits *slot)
{
    for (uint32_t d = 0; d < tiles->ndim; d++)
        iso_gpu_assign_bits(tiles, slot, d, GPU_MAX_TILE_BITS);
    /* What a small tensor leaves over lies past the edge of a last dimension of 1. */
    if (slot->assigned < slot->total) {
        tiles->dims[tiles->ndim].dim.size = 1 << GPU_MAX_TILE_BITS;
        iso_gpu_assign_bits(tiles, slot, tiles->ndim, GPU_MAX_TILE_BITS);
        tiles->dims[tiles->ndim++].dim.size = 1;
    }
    int64_t count = 1;
    uint16_t shift = 0;
    for (uint32_t i = 0; i < tiles->ndim; i++) {
        gpu_tile_dim *d = &tiles->dims[i];
        const int64_t along = ((d->dim.size - 1) >> d->bits) + 1;
        count *= along;
        if (count > INT32_MAX)
            return ISO_FAIL(ISO_ERR_ARGUMENT,
                            "the tensor is too large for a GPU: it takes more than 2^31 tiles");
        d->tiles = (uint32_t)along;
        d->shift = shift;
        tiles->guards |= 1U << (shift + d->bits);
        shift += d->bits + 1;
    }
    tiles->count = (uint32_t)count;
    return ISO_OK;
}

gpu_step iso_gpu_step(const gpu_tiles *tiles, const gpu_slot_bits *slot, uint32_t bit)
{
    const gpu_tile_dim *d = &tiles->dims[slot->each[bit].dim];
    const uint32_t power = slot->each[bit].power;
    const int64_t count = INT64_C(1) << power;
    return (gpu_step){d->dim.y * count, d->dim.x * count, 1U << (d->shift + power), 0};
}

void iso_gpu_walk(gpu_walk *walk, const gpu_step *steps, uint32_t count)
{
    for (uint32_t bit = 0; bit < GPU_THREAD_BITS; bit++)
        walk->thread_steps[bit] = steps[bit];
    walk->access_steps[0] = (gpu_step){0};
    for (uint32_t bit = GPU_THREAD_BITS, known = 1; bit < count; bit++, known *= 2)
        for (uint32_t i = 0; i < known; i++) {
            const gpu_step *from = &walk->access_steps[i];
            walk->access_steps[known + i] =
                (gpu_step){from->y + steps[bit].y, from->x + steps[bit].x,
                           from->place + steps[bit].place, from->shared + steps[bit].shared};
        }
}
