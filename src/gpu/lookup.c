#include "gpu/lookup.h"

#include "gpu/level.h"
#include "gpu/lookup_args.h"

#define KERNELS(X)                                                                                 \
    X(lookup_sm90, lookup_start, .waits = true)                                                    \
    X(lookup_sm90, lookup, .threads = GPU_LOOKUP_THREADS, .shared_bytes = 2 * GPU_LOOKUP_VALUES)
GPU_DEFINE_KERNELS(lookup, KERNELS);

enum { TABLE_VALUES = sizeof(gpu_lookup_table) / 2, LINE_VALUES = 64 };

/* How much of the slowest axis holds the table. Gives 0 if the views do not suit the kernel. */
static int64_t head_length(const iso_layout *layout)
{
    const iso_dim *dims = layout->dims;
    const uintptr_t y = (uintptr_t)layout->y;
    if (layout->y == layout->x || !iso_layout_is_flat(layout, 0))
        return 0;
    if (layout->ndim == 1)
        return dims[0].x == 1 ? (int64_t)(-y / 2 % LINE_VALUES) + TABLE_VALUES : 0;
    if (layout->ndim > 2 || dims[1].x != 1 || (y | (uintptr_t)layout->x) % 16 ||
        (dims[0].size | dims[1].size | dims[0].x) % 8 || dims[0].size < 4L * LINE_VALUES)
        return 0;
    const int64_t rows = ceil_div(TABLE_VALUES, dims[0].size * LINE_VALUES) * LINE_VALUES;
    return rows <= dims[1].size / 8 ? rows : 0;
}

iso_status iso_gpu_map_or_look_up(iso_stream *stream, const iso_map *map,
                                  const gpu_map_kernels *kernels, const void *parameters,
                                  size_t parameter_bytes, int64_t least)
{
    const iso_layout *layout = &map->layout;
    const bool pays = layout->count >= least * iso_gpu_device(stream->device)->processors;
    const int64_t length = pays ? head_length(layout) : 0;
    gpu_level level = GPU_PORTABLE;
    if (length)
        ISO_TRY(iso_gpu_level(stream->device, &level));
    if (level < GPU_SM90)
        return iso_gpu_map(stream, map, kernels, parameters, parameter_bytes);

    const iso_map head = iso_gpu_map_part(map, 0, length);
    const iso_map rest =
        iso_gpu_map_part(map, length, layout->dims[layout->ndim - 1].size - length);
    const int64_t columns = rest.layout.dims[0].size;
    gpu_lookup_args args = {.table = (gpu_lookup_table *)rest.layout.y - 1,
                            .y = rest.layout.y,
                            .x = rest.layout.x,
                            .rows = rest.layout.count / columns,
                            .columns = columns,
                            .x_stride = layout->dims[0].x};
    iso_map table = *map;
    table.layout = (iso_layout){.y = args.table,
                                .x = args.table,
                                .count = GPU_LOOKUP_VALUES,
                                .operands = 2,
                                .ndim = 1,
                                .dims = {iso_dim_of(GPU_LOOKUP_VALUES, 1, 1)}};
    ISO_TRY(iso_gpu_load(stream, &iso_kernel_lookup, &args.blocks));
    ISO_TRY(iso_gpu_load(stream, kernels->vectors, NULL));
    ISO_TRY(iso_gpu_load(stream, kernels->tiles, NULL));
    ISO_TRY(iso_gpu_launch(stream, &iso_kernel_lookup_start, GPU_LOOKUP_VALUES / 8 / GPU_THREADS,
                           &args));
    ISO_TRY(iso_gpu_map(stream, &table, kernels, parameters, parameter_bytes));
    ISO_TRY(iso_gpu_launch(stream, &iso_kernel_lookup, args.blocks, &args));
    return iso_gpu_map(stream, &head, kernels, parameters, parameter_bytes);
}
