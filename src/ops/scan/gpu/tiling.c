#include "ops/scan/gpu/tiling.h"

#include <stdlib.h>

/* Chains need tickets. From here on they also pay without: multiprocessors differ in speed. */
enum { MANY_TILES = 2048 };

static iso_dim in_bytes(const gpu_scan_args *args, iso_dim dim)
{
    return iso_dim_of(dim.size, dim.y * args->y_bytes, dim.x * args->x_bytes);
}

static void order_dims(gpu_scan_args *args, const iso_scan_plan *plan)
{
    const iso_layout *lines = &plan->lines;
    const uint32_t others = lines->count > 1 ? (uint32_t)lines->ndim : 0;
    while (args->axis < others && lines->dims[args->axis].y < llabs(plan->axis.y))
        args->axis++;
    if (plan->axis.size == 1)
        args->axis = others;
    args->tiles.ndim = others + 1;
    for (uint32_t d = 0; d < args->tiles.ndim; d++)
        args->tiles.dims[d].dim =
            in_bytes(args, d == args->axis ? plan->axis : lines->dims[d - (d > args->axis)]);
}

static void shape_tile(scan_tiling *t)
{
    gpu_scan_args *args = &t->args;
    gpu_tiles *tiles = &args->tiles;
    args->column_bits = args->axis ? iso_gpu_assign_bits(tiles, &t->slot, 0, t->quad_bits + 3) : 0;
    args->axis_bits = iso_gpu_assign_bits(tiles, &t->slot, args->axis, SCAN_TILE_BITS);
    /* Padding before each thread's run spreads a warp over the banks, and keeps quads aligned. */
    args->padding = 1U << (args->column_bits > t->quad_bits ? args->column_bits : t->quad_bits);
}

/* Both extents must fill much of a warp or a run. With that, the limit keeps tiles countable. */
static bool fits_wide(const gpu_scan_args *args, const iso_scan_plan *plan)
{
    return args->axis && args->tiles.dims[0].dim.size > 8 && plan->axis.size > 16 &&
           plan->lines.count < (INT64_C(1) << 34) / plan->axis.size;
}

/* Long tiles make short chains, so a block is one warp across, unless memory bounds it or the axis
 * is short. With 4-byte values, parts of sectors cost more than idle threads: padding then keeps a
 * block from running on into the next rows. */
static void shape_wide_tile(scan_tiling *t)
{
    gpu_scan_args *args = &t->args;
    int64_t *columns = &args->tiles.dims[0].dim.size;
    gpu_tile_dim *axis = &args->tiles.dims[args->axis];
    const bool pads = !t->converts && args->x_bytes == 4 && *columns > 16;
    const bool long_rows = !t->converts && *columns * args->x_bytes >= 8192 && axis->dim.size > 192;
    const bool two_warps = pads ? *columns > 32 : t->quad_bits == 2 && axis->dim.size <= 2048;
    const uint32_t across_bits = 5 + two_warps + long_rows;
    args->columns = (uint32_t)*columns;
    if (pads)
        *columns = (((*columns - 1) >> across_bits) + 1) << across_bits;
    axis->bits = SCAN_WIDE_HELD_BITS - 2 + t->quad_bits;
    t->slot.total =
        iso_gpu_assign_bits(&args->tiles, &t->slot, args->axis, GPU_THREAD_BITS - across_bits);
    args->axis_bits = axis->bits;
    args->column_bits = GPU_THREAD_BITS - t->slot.total;
}

size_t iso_gpu_scan_levels(gpu_scan_chains *chains, uint32_t along, bool has_columns,
                           bool drops_last)
{
    const uint32_t radix_bits = has_columns ? SCAN_RADIX_BITS : SCAN_ROW_RADIX_BITS;
    uint32_t *start = chains->level_start;
    for (uint32_t nodes = along; nodes > 1; nodes = ((nodes - 1) >> radix_bits) + 1) {
        start[chains->levels + 1] = start[chains->levels] + nodes - drops_last;
        chains->levels++;
    }
    return (size_t)chains->count * start[chains->levels];
}

static iso_status shape_chains(scan_tiling *t)
{
    gpu_scan_args *args = &t->args;
    const uint32_t along = args->tiles.dims[args->axis].tiles;
    if (along > 1 << SCAN_RADIX_BITS * SCAN_MAX_LEVELS)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the tensor is too large for a GPU: its axis takes more than 2^24 tiles "
                        "of %d values",
                        1 << args->axis_bits);
    args->chains.count = args->tiles.count / along;
    const size_t nodes = iso_gpu_scan_levels(&args->chains, along, args->column_bits, t->wide);
    t->iterations =
        t->wide ? ((args->tiles.count - 1) >> args->column_bits) + 1 : args->tiles.count;
    const size_t slots = t->wide ? nodes : nodes << args->column_bits;
    t->scratch_words = nodes || t->iterations >= MANY_TILES
                           ? SCAN_TICKET_WORDS + (slots << (2 - t->quad_bits))
                           : 0;
    return ISO_OK;
}

iso_status iso_gpu_scan_tiling(scan_tiling *t, const iso_scan_plan *plan, bool wants_wide)
{
    const bool long_sums = iso_dtype_size(plan->sum) == 8;
    *t = (scan_tiling){.args = {.tiles = {.y = plan->lines.y, .x = plan->lines.x},
                                .exclusive = plan->exclusive,
                                .y_dtype = plan->y_dtype,
                                .x_dtype = plan->x_dtype,
                                .y_bytes = (uint32_t)iso_dtype_size(plan->y_dtype),
                                .x_bytes = (uint32_t)iso_dtype_size(plan->x_dtype),
                                .x_most = plan->x_dtype == ISO_BOOL ? 1 : UINT8_MAX},
                       .slot.total = SCAN_TILE_BITS - long_sums,
                       .quad_bits = 2 - long_sums,
                       .converts = iso_dtype_size(plan->x_dtype) < iso_dtype_size(plan->sum)};
    if (plan->x_dtype == ISO_I8 || plan->x_dtype == ISO_I16 || plan->x_dtype == ISO_I32)
        t->args.x_sign = 1U << (8 * t->args.x_bytes - 1);
    order_dims(&t->args, plan);
    t->wide = wants_wide && fits_wide(&t->args, plan);
    if (t->wide)
        shape_wide_tile(t);
    else
        shape_tile(t);
    ISO_TRY(iso_gpu_count_tiles(&t->args.tiles, &t->slot));
    return shape_chains(t);
}
