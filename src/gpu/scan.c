/* Cuts a cumsum into the tiles that kernels/scan.cu describes, and launches it. */
#include "gpu/memory.h"
#include "gpu/operators.h"
#include "gpu/tiles.h"

#include <stdlib.h>

enum { TICKET_WORDS = 16 }; /* the counter has a cache line to itself */

/* Chains need tickets. From here on they also pay without: multiprocessors differ in speed. */
enum { MANY_TILES = 2048 };

typedef struct tiling {
    gpu_scan_args args;
    gpu_slot_bits slot;
    uint32_t quad_bits; /* 2^quad_bits sums take 16 bytes */
    size_t scratch_words;
} tiling;

static iso_dim in_bytes(const gpu_scan_args *args, iso_dim dim)
{
    return (iso_dim){dim.size, dim.y * args->y_bytes, dim.x * args->x_bytes};
}

static void shape_tile(tiling *t, const iso_scan_plan *plan)
{
    gpu_scan_args *args = &t->args;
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

    gpu_tiles *tiles = &args->tiles;
    args->column_bits = args->axis ? iso_gpu_assign_bits(tiles, &t->slot, 0, t->quad_bits + 3) : 0;
    args->axis_bits = iso_gpu_assign_bits(tiles, &t->slot, args->axis, SCAN_TILE_BITS);
    /* Padding before each thread's run spreads a warp over the banks, and keeps quads aligned. */
    args->padding = 1U << (args->column_bits > t->quad_bits ? args->column_bits : t->quad_bits);
}

static iso_status shape_chains(tiling *t)
{
    gpu_scan_args *args = &t->args;
    const uint32_t along = args->tiles.dims[args->axis].tiles;
    if (along > 1 << SCAN_RADIX_BITS * SCAN_MAX_LEVELS)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the tensor is too large for a GPU: its axis takes more than 2^24 tiles "
                        "of %d values",
                        1 << args->axis_bits);
    const uint32_t radix_bits = args->column_bits ? SCAN_RADIX_BITS : SCAN_ROW_RADIX_BITS;
    for (uint32_t nodes = along; nodes > 1; nodes = ((nodes - 1) >> radix_bits) + 1) {
        args->level_start[args->levels + 1] = args->level_start[args->levels] + nodes;
        args->levels++;
    }
    const size_t nodes = (size_t)(args->tiles.count / along) * args->level_start[args->levels];
    t->scratch_words =
        nodes || args->tiles.count >= MANY_TILES
            ? TICKET_WORDS + (nodes << (args->column_bits + SCAN_TILE_BITS - t->slot.total))
            : 0;
    return ISO_OK;
}

static iso_status make_tiling(tiling *t, const iso_scan_plan *plan)
{
    const bool wide = iso_dtype_size(plan->sum) == 8;
    *t = (tiling){.args = {.tiles = {.y = plan->lines.y, .x = plan->lines.x},
                           .exclusive = plan->exclusive,
                           .y_dtype = plan->y_dtype,
                           .x_dtype = plan->x_dtype,
                           .y_bytes = (uint32_t)iso_dtype_size(plan->y_dtype),
                           .x_bytes = (uint32_t)iso_dtype_size(plan->x_dtype),
                           .x_most = plan->x_dtype == ISO_BOOL ? 1 : UINT8_MAX},
                  .slot.total = SCAN_TILE_BITS - wide,
                  .quad_bits = 2 - wide};
    if (plan->x_dtype == ISO_I8 || plan->x_dtype == ISO_I16 || plan->x_dtype == ISO_I32)
        t->args.x_sign = 1U << (8 * t->args.x_bytes - 1);
    shape_tile(t, plan);
    ISO_TRY(iso_gpu_count_tiles(&t->args.tiles, &t->slot));
    return shape_chains(t);
}

/* A thread's accesses take 2^width_bits slots each. */
static void plan_walk(tiling *t, uint32_t width_bits)
{
    gpu_step steps[SCAN_TILE_BITS];
    for (uint32_t bit = 0; bit < t->slot.total; bit++) {
        const uint32_t runs = 1U << bit >> (t->slot.total - GPU_THREAD_BITS + t->args.column_bits);
        steps[bit] = iso_gpu_step(&t->args.tiles, &t->slot, bit);
        steps[bit].shared = (1U << bit) + runs * t->args.padding;
    }
    iso_gpu_walk(&t->args.walk, steps + width_bits, t->slot.total - width_bits);
}

/* Whether `count` elements from here on, upwards or downwards, lie together and aligned. */
static bool starts_group(const void *data, int64_t stride, int64_t bytes, int64_t count)
{
    const uintptr_t lowest = (uintptr_t)data - (uintptr_t)(stride < 0 ? (count - 1) * bytes : 0);
    return llabs(stride) == bytes && lowest % (uintptr_t)(count * bytes) == 0;
}

/* Whether each 16 bytes of slots are one such group in both tensors. */
static bool moves_quads(const tiling *t)
{
    const gpu_scan_args *args = &t->args;
    const int64_t count = 1 << t->quad_bits;
    bool quads = t->slot.each[0].dim == 0 && t->slot.each[t->quad_bits - 1].dim == 0 &&
                 starts_group(args->tiles.y, args->tiles.dims[0].dim.y, args->y_bytes, count) &&
                 starts_group(args->tiles.x, args->tiles.dims[0].dim.x, args->x_bytes, count);
    for (uint32_t d = 1; d < args->tiles.ndim; d++)
        quads = quads && args->tiles.dims[d].dim.y % (count * args->y_bytes) == 0 &&
                args->tiles.dims[d].dim.x % (count * args->x_bytes) == 0;
    return quads;
}

iso_status iso_gpu_scan_workspace(const iso_scan_plan *plan, size_t *bytes)
{
    tiling t;
    ISO_TRY(make_tiling(&t, plan));
    *bytes = t.scratch_words * sizeof(uint64_t);
    return ISO_OK;
}

static gpu_kernel choose_kernel(const iso_scan_plan *plan, const gpu_scan_args *args, bool quads)
{
#define X(module, name) KERNEL_##name,
    static const gpu_kernel plain[] = {GPU_SCAN_KERNELS(X, plain)};
    static const gpu_kernel by_sum[][4] = {[ISO_F32] = {GPU_SCAN_KERNELS(X, F32)},
                                           [ISO_F64] = {GPU_SCAN_KERNELS(X, F64)},
                                           [ISO_U32] = {GPU_SCAN_KERNELS(X, U32)},
                                           [ISO_U64] = {GPU_SCAN_KERNELS(X, U64)}};
    const bool flipped = quads && !args->backwards &&
                         (args->tiles.dims[0].dim.y < 0 || args->tiles.dims[0].dim.x < 0);
    const bool is_plain = plan->y_dtype == ISO_F32 && plan->x_dtype == ISO_F32 && !flipped;
    return (is_plain ? plain : by_sum[plan->sum])[2 * (args->column_bits > 0) + quads];
}

iso_status iso_gpu_scan(iso_stream *stream, const iso_scan_plan *plan)
{
    tiling t;
    ISO_TRY(make_tiling(&t, plan));
    const bool quads = moves_quads(&t);
    const int64_t back = -(int64_t)iso_dtype_size(plan->sum);
    t.args.backwards =
        quads && t.args.tiles.dims[0].dim.y == back && t.args.tiles.dims[0].dim.x == back;
    if (t.args.backwards) {
        t.args.tiles.y -= 16 + back;
        t.args.tiles.x -= 16 + back;
    }
    t.args.dense = t.args.axis_bits == t.slot.total && plan->axis.y == 1 && plan->axis.x == 1 &&
                   t.args.y_bytes == -back && t.args.x_bytes == -back;
    plan_walk(&t, quads ? t.quad_bits : 0);
    const gpu_kernel kernel = choose_kernel(plan, &t.args, quads);
    uint32_t resident = 0;
    ISO_TRY(iso_gpu_load(stream, kernel, &resident));
    t.args.blocks = gpu_blocks(t.args.tiles.count, 1, resident);
    if (!t.scratch_words)
        return iso_gpu_launch(stream, kernel, t.args.blocks, &t.args);

    iso_hold hold;
    ISO_TRY(iso_hold_begin(&hold, stream, t.scratch_words * sizeof(uint64_t)));
    t.args.ticket = hold.scratch;
    t.args.slots = t.args.ticket + TICKET_WORDS;
    iso_status status = iso_gpu_fill(stream, hold.scratch, 0, 2 * t.scratch_words);
    if (status == ISO_OK)
        status = iso_gpu_launch(stream, kernel, t.args.blocks, &t.args);
    return iso_hold_end(&hold, status);
}
