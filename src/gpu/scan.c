/* Cuts a cumsum into the tiles that kernels/scan.cu describes, and launches it. */
#include "gpu/memory.h"
#include "gpu/operators.h"

#include <stdlib.h>

enum { TICKET_WORDS = 16 }; /* the counter has a cache line to itself */

/* Chains need tickets. From here on they also pay without: multiprocessors differ in speed. */
enum { MANY_TILES = 2048 };

typedef struct tiling {
    gpu_scan_args args;
    /* Bit b of a slot's number stands for 2^power elements along dims[dim]. */
    struct {
        uint32_t dim, power;
    } slot_bits[SCAN_TILE_BITS];
    uint32_t assigned;
    uint32_t tile_bits, quad_bits; /* 2^quad_bits sums take 16 bytes */
    size_t scratch_words;
} tiling;

/* Gives a dimension up to `most` more bits of the slot number, as long as it needs them. */
static uint32_t assign_bits(tiling *t, uint32_t dim, uint32_t most)
{
    gpu_scan_dim *d = &t->args.dims[dim];
    uint32_t given = 0;
    for (; given < most && t->assigned < t->tile_bits && INT64_C(1) << d->bits < d->dim.size;
         given++) {
        t->slot_bits[t->assigned].dim = dim;
        t->slot_bits[t->assigned++].power = d->bits++;
    }
    return given;
}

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
    args->ndim = others + 1;
    for (uint32_t d = 0; d < args->ndim; d++)
        args->dims[d].dim =
            in_bytes(args, d == args->axis ? plan->axis : lines->dims[d - (d > args->axis)]);

    args->column_bits = args->axis ? assign_bits(t, 0, t->quad_bits + 3) : 0;
    args->axis_bits = assign_bits(t, args->axis, SCAN_TILE_BITS);
    for (uint32_t d = 0; d < args->ndim; d++)
        assign_bits(t, d, SCAN_TILE_BITS);
    /* What a small tensor leaves over lies past the edge of a last dimension of 1. */
    if (t->assigned < t->tile_bits) {
        args->dims[args->ndim].dim.size = 1 << SCAN_TILE_BITS;
        assign_bits(t, args->ndim, SCAN_TILE_BITS);
        args->dims[args->ndim++].dim.size = 1;
    }
    /* Padding before each thread's run spreads a warp over the banks, and keeps quads aligned. */
    args->padding = 1U << (args->column_bits > t->quad_bits ? args->column_bits : t->quad_bits);
}

static iso_status count_tiles(tiling *t)
{
    gpu_scan_args *args = &t->args;
    int64_t tiles = 1;
    uint16_t shift = 0;
    for (uint32_t i = 0; i < args->ndim; i++) {
        gpu_scan_dim *d = &args->dims[i];
        const int64_t count = ((d->dim.size - 1) >> d->bits) + 1;
        tiles *= count;
        if (tiles > INT32_MAX ||
            (i == args->axis && count > 1 << SCAN_RADIX_BITS * SCAN_MAX_LEVELS))
            return ISO_FAIL(ISO_ERR_ARGUMENT,
                            "the tensor is too large for a GPU: it takes more than 2^31 tiles of "
                            "%d values, or 2^24 along the axis",
                            1 << t->tile_bits);
        d->tiles = (uint32_t)count;
        d->shift = shift;
        args->guards |= 1U << (shift + d->bits);
        shift += d->bits + 1;
    }
    args->tiles = (uint32_t)tiles;

    const uint32_t along = args->dims[args->axis].tiles;
    const uint32_t radix_bits = args->column_bits ? SCAN_RADIX_BITS : SCAN_ROW_RADIX_BITS;
    for (uint32_t nodes = along; nodes > 1; nodes = ((nodes - 1) >> radix_bits) + 1) {
        args->level_start[args->levels + 1] = args->level_start[args->levels] + nodes;
        args->levels++;
    }
    const size_t nodes = (size_t)(args->tiles / along) * args->level_start[args->levels];
    t->scratch_words =
        nodes || args->tiles >= MANY_TILES
            ? TICKET_WORDS + (nodes << (args->column_bits + SCAN_TILE_BITS - t->tile_bits))
            : 0;
    return ISO_OK;
}

static iso_status make_tiling(tiling *t, const iso_scan_plan *plan)
{
    const bool wide = iso_dtype_size(plan->sum) == 8;
    *t = (tiling){.args = {.y = plan->lines.y,
                           .x = plan->lines.x,
                           .exclusive = plan->exclusive,
                           .y_dtype = plan->y_dtype,
                           .x_dtype = plan->x_dtype,
                           .y_bytes = (uint32_t)iso_dtype_size(plan->y_dtype),
                           .x_bytes = (uint32_t)iso_dtype_size(plan->x_dtype),
                           .x_most = plan->x_dtype == ISO_BOOL ? 1 : UINT8_MAX},
                  .tile_bits = SCAN_TILE_BITS - wide,
                  .quad_bits = 2 - wide};
    if (plan->x_dtype == ISO_I8 || plan->x_dtype == ISO_I16 || plan->x_dtype == ISO_I32)
        t->args.x_sign = 1U << (8 * t->args.x_bytes - 1);
    shape_tile(t, plan);
    return count_tiles(t);
}

static gpu_scan_step step_of_bit(const tiling *t, uint32_t bit)
{
    const gpu_scan_dim *d = &t->args.dims[t->slot_bits[bit].dim];
    const uint32_t power = t->slot_bits[bit].power;
    const int64_t count = INT64_C(1) << power;
    const uint32_t runs = 1U << bit >> (t->tile_bits - SCAN_THREAD_BITS + t->args.column_bits);
    return (gpu_scan_step){d->dim.y * count, d->dim.x * count, 1U << (d->shift + power),
                           (1U << bit) + runs * t->args.padding};
}

/* A thread's accesses take 2^width_bits slots; the next bits count threads, the last accesses. */
static void list_steps(tiling *t, uint32_t width_bits)
{
    gpu_scan_args *args = &t->args;
    uint32_t bit = width_bits;
    for (uint32_t i = 0; i < SCAN_THREAD_BITS; i++)
        args->thread_steps[i] = step_of_bit(t, bit++);
    for (uint32_t known = 1; bit < t->tile_bits; known *= 2) {
        const gpu_scan_step step = step_of_bit(t, bit++);
        for (uint32_t i = 0; i < known; i++) {
            const gpu_scan_step *from = &args->access_steps[i];
            args->access_steps[known + i] =
                (gpu_scan_step){from->y + step.y, from->x + step.x, from->place + step.place,
                                from->shared + step.shared};
        }
    }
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
    bool quads = t->slot_bits[0].dim == 0 && t->slot_bits[t->quad_bits - 1].dim == 0 &&
                 starts_group(args->y, args->dims[0].dim.y, args->y_bytes, count) &&
                 starts_group(args->x, args->dims[0].dim.x, args->x_bytes, count);
    for (uint32_t d = 1; d < args->ndim; d++)
        quads = quads && args->dims[d].dim.y % (count * args->y_bytes) == 0 &&
                args->dims[d].dim.x % (count * args->x_bytes) == 0;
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
    const bool flipped =
        quads && !args->backwards && (args->dims[0].dim.y < 0 || args->dims[0].dim.x < 0);
    const bool is_plain = plan->y_dtype == ISO_F32 && plan->x_dtype == ISO_F32 && !flipped;
    return (is_plain ? plain : by_sum[plan->sum])[2 * (args->column_bits > 0) + quads];
}

iso_status iso_gpu_scan(iso_stream *stream, const iso_scan_plan *plan)
{
    tiling t;
    ISO_TRY(make_tiling(&t, plan));
    const bool quads = moves_quads(&t);
    const int64_t back = -(int64_t)iso_dtype_size(plan->sum);
    t.args.backwards = quads && t.args.dims[0].dim.y == back && t.args.dims[0].dim.x == back;
    if (t.args.backwards) {
        t.args.y -= 16 + back;
        t.args.x -= 16 + back;
    }
    list_steps(&t, quads ? t.quad_bits : 0);
    const gpu_kernel kernel = choose_kernel(plan, &t.args, quads);
    uint32_t resident = 0;
    ISO_TRY(iso_gpu_load(stream, kernel, &resident));
    t.args.blocks = gpu_blocks(t.args.tiles, 1, resident);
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
