#include "gpu/map.h"

#include "gpu/map_tiles.h"
#include "gpu/prefetch.h"
#include "lanes/host.h"
#include "math/convert.h"
#include "runtime/fpmode.h"

#include <string.h>

/* From this many values for each multiprocessor, vectors save more than a launch costs. */
enum { ALIGNING_PAYS = 1 << 15 };

/* A value in the CPU's memory, converted and repeated to fill 64 bits. */
ISO_OPAQUE static uint64_t repeated(iso_dtype to, iso_dtype from, const void *value)
{
    uint64_t bits = 0;
    memcpy(&bits, value, (size_t)dtype_bytes(from));
    const uint64_t mask = UINT64_MAX >> (64 - 8 * dtype_bytes(to));
    return ((to == from ? bits : converted(to, from, bits)) & mask) * (UINT64_MAX / mask);
}

static void describe(gpu_map_common *common, const iso_map *map)
{
    common->operands = (uint32_t)map->layout.operands;
    common->dtype = map->dtype;
    for (int k = 0; k < map->layout.operands; k++) {
        common->dtypes[k] = map->on_cpu[k] ? map->dtype : map->dtypes[k];
        common->sizes[k] = (uint32_t)dtype_bytes(common->dtypes[k]);
        if (!map->on_cpu[k])
            continue;
        const iso_fpmode saved = iso_fpmode_standard();
        common->scalars[k] = repeated(map->dtype, map->dtypes[k], map->layout.data[k]);
        iso_fpmode_set(saved);
        common->is_scalar |= 1U << k;
    }
}

/* Gives false unless the kernel can move the operand's vectors. */
static bool plan_operand(gpu_map_operand *operand, const iso_map *map, int k)
{
    const iso_layout *layout = &map->layout;
    const int64_t size = dtype_bytes(map->dtypes[k]);
    const int64_t bytes = 16 / dtype_bytes(map->dtype) * size;
    const int64_t stride = layout->dims[0].strides[k];
    operand->data = layout->data[k];
    operand->strides[0] = stride * bytes;
    uintptr_t addresses = (uintptr_t)operand->data;
    for (int d = 1; d < layout->ndim; d++) {
        operand->strides[d] = layout->dims[d].strides[k] * size;
        addresses |= (uintptr_t)operand->strides[d];
        operand->is_shared |= !operand->strides[d];
    }
    const bool converts = map->dtypes[k] != map->dtype;
    operand->is_flat = iso_layout_is_flat(layout, k);
    operand->access = map->on_cpu[k]                  ? GPU_MAP_SCALAR
                      : !stride                       ? GPU_MAP_REPEAT
                      : addresses % (uintptr_t)bytes  ? GPU_MAP_UNALIGNED
                      : converts || !operand->is_flat ? GPU_MAP_ALIGNED
                                                      : GPU_MAP_DIRECT;
    if (operand->access == GPU_MAP_UNALIGNED && (!k || converts || (size != 2 && size != 4)))
        return false;
    if (operand->access == GPU_MAP_REPEAT && iso_is_half(map->dtype) && map->layout.operands > 2)
        return true; /* see iso_gpu_map_takes_vectors */
    return map->on_cpu[k] || (bytes <= 16 && (!stride || stride == 1));
}

static gpu_map_extent extent_of(uint32_t size)
{
    const uint32_t shift = size > 1 ? 32 - (uint32_t)__builtin_clz(size - 1) : 0;
    const uint64_t excess = (UINT64_C(1) << shift) - size;
    return (gpu_map_extent){size, (uint32_t)((excess << 32) / size + 1), shift};
}

/* In a small call, each block takes fewer vectors. For a short formula, that pays only while the
 * blocks are few enough to start early. */
static int64_t block_vectors(int64_t vectors, int inputs, bool is_long, int64_t processors)
{
    const int64_t usual = (int64_t)GPU_THREADS * GPU_MAP_VECTORS;
    const int64_t too_few = is_long ? 2 * processors : processors / 4;
    int64_t block = inputs > 2 ? usual / 2 : is_long ? 2 * usual : usual;
    while (block > GPU_THREADS && vectors <= block * too_few)
        block /= 2;
    return block;
}

/* Gives the number of blocks, or 0 if the views do not suit this kernel. */
static int64_t plan_vectors(gpu_map_vectors_args *args, const iso_map *map, bool is_long,
                            int64_t processors)
{
    const iso_layout *layout = &map->layout;
    const int inputs = layout->operands - 1;
    const int64_t width = 16 / dtype_bytes(map->dtype);
    const int64_t vectors = ceil_div(layout->count, width);
    if (layout->ndim > GPU_MAP_DIMS ||
        (layout->ndim > 1 && (layout->dims[0].size % width || vectors > UINT32_MAX)))
        return 0;
    args->count = layout->count;
    args->ndim = (uint32_t)layout->ndim;
    for (int d = 0; d + 1 < layout->ndim; d++)
        args->extents[d] = extent_of((uint32_t)(layout->dims[d].size / (d ? 1 : width)));
    bool direct = true;
    for (int k = 0; k <= inputs; k++) {
        if (!plan_operand(&args->operands[k], map, k))
            return 0;
        direct &= args->operands[k].access == GPU_MAP_DIRECT;
    }

    const int64_t block = block_vectors(vectors, inputs, is_long, processors);
    args->block_vectors = (uint32_t)block;
    args->direct_blocks = direct ? (uint32_t)min_i64(layout->count / width / block, UINT32_MAX) : 0;
    return ceil_div(vectors, block);
}

/* Two whole inputs keep memory busy by themselves, unless one is unaligned. */
static void plan_prefetch(gpu_map_vectors_args *args, int64_t blocks, const gpu_device *device)
{
    bool unaligned = false;
    int64_t streamed = 0; /* the bytes that a vector takes from memory */
    for (uint32_t k = 1; k < args->common.operands; k++) {
        streamed += args->operands[k].is_flat ? args->operands[k].strides[0] : 0;
        unaligned |= args->operands[k].access == GPU_MAP_UNALIGNED;
    }
    if (!streamed || (streamed >= 32 && !unaligned))
        return;
    const int64_t bytes = gpu_prefetch_distance(device, GPU_PREFETCH_BYTES / 2);
    args->ahead = (uint32_t)(bytes / (args->block_vectors * streamed));
    /* The last block may not be full. */
    args->prefetching = (uint32_t)max_i64(min_i64(blocks - 1, UINT32_MAX) - args->ahead, 0);
}

/* How many values to launch by themselves, so that the rest of y is aligned. */
static int64_t unaligned_head(const iso_map *map, int64_t processors)
{
    const iso_layout *layout = &map->layout;
    const uintptr_t y = (uintptr_t)layout->y;
    const int64_t size = dtype_bytes(map->dtypes[0]);
    const bool pays = y % 16 && (size == 2 || size == 4) && layout->ndim == 1 &&
                      layout->dims[0].y == 1 && layout->count > processors * ALIGNING_PAYS;
    return pays ? (int64_t)(-y % 128) / size : 0;
}

static iso_status launch(iso_stream *stream, const iso_map *map, const gpu_map_kernels *kernels,
                         const gpu_map_vectors_args *described)
{
    gpu_map_vectors_args vectors = *described;
    const gpu_device *device = iso_gpu_device(stream->device);
    const int64_t blocks = plan_vectors(&vectors, map, kernels->is_long, device->processors);
    if (blocks) {
        plan_prefetch(&vectors, blocks, device);
        return iso_gpu_launch_all(stream, kernels->vectors, blocks, &vectors,
                                  &vectors.common.first);
    }

    gpu_map_tiles_args tiles = {.common = vectors.common,
                                .one = repeated(map->dtype, ISO_U8, &(uint8_t){1}),
                                .more = vectors.more};
    ISO_TRY(iso_gpu_plan_map_tiles(&tiles, map, kernels->most_inputs, device->processors));
    return iso_gpu_launch_all(stream, kernels->tiles,
                              ceil_div(tiles.tiles.count, tiles.block_tiles), &tiles,
                              &tiles.common.first);
}

bool iso_gpu_map_takes_vectors(const iso_map *map)
{
    gpu_map_vectors_args args = {0};
    return plan_vectors(&args, map, false, 1);
}

iso_map iso_gpu_map_part(const iso_map *map, int64_t first, int64_t length)
{
    iso_map part = *map;
    iso_dim *slowest = &part.layout.dims[part.layout.ndim - 1];
    part.layout.count = part.layout.count / slowest->size * length;
    slowest->size = length;
    for (int k = 0; k < map->layout.operands; k++)
        part.layout.data[k] =
            (char *)map->layout.data[k] + first * slowest->strides[k] * dtype_bytes(map->dtypes[k]);
    return part;
}

iso_status iso_gpu_map(iso_stream *stream, const iso_map *map, const gpu_map_kernels *kernels,
                       const void *parameters, size_t parameter_bytes)
{
    gpu_map_vectors_args args = {0};
    const size_t room = sizeof args.common.parameters;
    if (parameters)
        memcpy(args.common.parameters, parameters, parameter_bytes < room ? parameter_bytes : room);
    if (parameters && parameter_bytes > room)
        memcpy(&args.more, (const char *)parameters + room, parameter_bytes - room);
    describe(&args.common, map);
    const int64_t count = unaligned_head(map, iso_gpu_device(stream->device)->processors);
    if (!count)
        return launch(stream, map, kernels, &args);

    const iso_map head = iso_gpu_map_part(map, 0, count);
    const iso_map rest = iso_gpu_map_part(map, count, map->layout.count - count);
    ISO_TRY(iso_gpu_load(stream, kernels->vectors, NULL)); /* before any of y is written */
    ISO_TRY(launch(stream, &head, kernels, &args));
    return launch(stream, &rest, kernels, &args);
}
