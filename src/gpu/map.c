#include "gpu/map.h"

#include "gpu/map_tiles.h"
#include "gpu/prefetch.h"
#include "lanes/host.h"
#include "math/convert.h"
#include "runtime/fpmode.h"

#include <string.h>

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

/* Gives false unless the operand's vectors are aligned, and no wider than the formula's. */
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
    operand->access = map->on_cpu[k]                   ? GPU_MAP_SCALAR
                      : !stride                        ? GPU_MAP_REPEAT
                      : !iso_layout_is_flat(layout, k) ? GPU_MAP_ROWS
                      : map->dtypes[k] != map->dtype   ? GPU_MAP_FLAT
                                                       : GPU_MAP_DIRECT;
    return map->on_cpu[k] ||
           (bytes <= 16 && (!stride || (stride == 1 && addresses % (uintptr_t)bytes == 0)));
}

/* Gives the number of blocks, or 0 if the views do not suit this kernel. */
static int64_t plan_vectors(gpu_map_vectors_args *args, const iso_map *map, bool is_long)
{
    const iso_layout *layout = &map->layout;
    const int64_t width = 16 / dtype_bytes(map->dtype);
    const int64_t vectors = ceil_div(layout->count, width);
    if (layout->ndim > GPU_MAP_DIMS ||
        (layout->ndim > 1 && (layout->dims[0].size % width || vectors > UINT32_MAX)))
        return 0;
    args->count = layout->count;
    args->ndim = (uint32_t)layout->ndim;
    for (int d = 0; d < layout->ndim; d++)
        args->extents[d] = (uint32_t)(layout->dims[d].size / (d ? 1 : width));
    const int64_t block = (int64_t)GPU_THREADS * GPU_MAP_VECTORS(layout->operands - 1, is_long);
    bool direct = block == (int64_t)GPU_THREADS * GPU_MAP_VECTORS(1, is_long);
    for (int k = 0; k < layout->operands; k++) {
        if (!plan_operand(&args->operands[k], map, k))
            return 0;
        direct &= args->operands[k].access == GPU_MAP_DIRECT;
    }
    args->direct_blocks = direct ? (uint32_t)min_i64(layout->count / width / block, UINT32_MAX) : 0;
    return ceil_div(vectors, block);
}

iso_status iso_gpu_map(iso_stream *stream, const iso_map *map, const gpu_map_kernels *kernels,
                       const void *parameters, size_t parameter_bytes)
{
    gpu_map_vectors_args vectors = {0};
    const size_t room = sizeof vectors.common.parameters;
    if (parameters)
        memcpy(vectors.common.parameters, parameters,
               parameter_bytes < room ? parameter_bytes : room);
    if (parameters && parameter_bytes > room)
        memcpy(&vectors.more, (const char *)parameters + room, parameter_bytes - room);
    describe(&vectors.common, map);
    const int64_t blocks = plan_vectors(&vectors, map, kernels->is_long);
    if (map->layout.operands == 2) /* two inputs keep memory busy by themselves */
        vectors.ahead = (uint32_t)iso_gpu_device(stream->device)->processors * GPU_PREFETCH_BYTES /
                        (16 * GPU_THREADS * GPU_MAP_VECTORS(1, kernels->is_long));
    if (blocks)
        return iso_gpu_launch_all(stream, kernels->vectors, blocks, &vectors,
                                  &vectors.common.first);

    gpu_map_tiles_args tiles = {
        .common = vectors.common, .one = converted(map->dtype, ISO_U8, 1), .more = vectors.more};
    ISO_TRY(iso_gpu_plan_map_tiles(&tiles, map, kernels->most_inputs));
    return iso_gpu_launch_all(stream, kernels->tiles,
                              ceil_div(tiles.tiles.count, tiles.block_tiles), &tiles,
                              &tiles.common.first);
}
