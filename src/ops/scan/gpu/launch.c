/* Chooses a cumsum's tiles and kernel, and launches it. */
#include "gpu/memory.h"
#include "gpu/prefetch.h"
#include "ops/scan/backend.h"
#include "ops/scan/gpu/packed.h"
#include "ops/scan/gpu/tiling.h"

#include <stdlib.h>

// clang-format off
#define GPU_SCAN_KERNELS(X, sum)                                                                   \
    X(scan, scan_rows_##sum) X(scan, scan_rows_quads_##sum)                                        \
    X(scan, scan_columns_##sum) X(scan, scan_columns_quads_##sum)

#define PACKED_KERNEL(X, name)                                                                     \
    X(scan_packed_nvidia, scan_packed_##name, .shared_bytes = SCAN_PACKED_SHARED_BYTES)

#define KERNELS(X)                                                                                 \
    GPU_SCAN_KERNELS(X, direct)                                                                     \
    GPU_SCAN_KERNELS(X, F32)                                                                       \
    GPU_SCAN_KERNELS(X, F64)                                                                       \
    GPU_SCAN_KERNELS(X, U32)                                                                       \
    GPU_SCAN_KERNELS(X, U64)                                                                       \
    X(scan_wide, scan_wide_F32) X(scan_wide, scan_wide_F64)                                        \
    X(scan_wide, scan_wide_U32) X(scan_wide, scan_wide_U64)                                        \
    PACKED_KERNEL(X, rows_16) PACKED_KERNEL(X, columns_16)                                         \
    PACKED_KERNEL(X, pairs) PACKED_KERNEL(X, columns_32)
// clang-format on

GPU_DEFINE_KERNELS(scan, KERNELS);

enum { TILE_BYTES = 4 << SCAN_TILE_BITS };

/* A thread's accesses take 2^width_bits slots each. */
static void plan_walk(scan_tiling *t, uint32_t width_bits)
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
static bool moves_quads(const scan_tiling *t)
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

static bool writes_sectors(const gpu_scan_args *args)
{
    bool whole = starts_group(args->tiles.y, args->tiles.dims[0].dim.y, args->y_bytes,
                              SCAN_SECTOR_BYTES / args->y_bytes);
    for (uint32_t d = 1; d < args->tiles.ndim; d++)
        whole = whole && args->tiles.dims[d].dim.y % SCAN_SECTOR_BYTES == 0;
    return whole;
}

/* Whether scan_wide.cu is faster than these tiles of scan.cu, as measured on an H200. */
static bool prefers_wide(const scan_tiling *t)
{
    const gpu_scan_args *args = &t->args;
    const iso_dim *axis = &args->tiles.dims[args->axis].dim;
    const int64_t columns = args->tiles.dims[0].dim.size;
    if (llabs(args->tiles.dims[0].dim.x) >= llabs(axis->x))
        return false;
    if (t->converts)
        return true;
    if (moves_quads(t))
        return columns * args->y_bytes > 1024 && !writes_sectors(args);
    return columns > 16 || axis->size <= 1024;
}

/* The choice of tiles depends on addresses, which may differ at the call. */
static iso_status workspace(const iso_scan_plan *plan, size_t *bytes)
{
    scan_tiling usual;
    scan_tiling wide;
    ISO_TRY(iso_gpu_scan_tiling(&usual, plan, false));
    ISO_TRY(iso_gpu_scan_tiling(&wide, plan, true));
    size_t words =
        wide.scratch_words > usual.scratch_words ? wide.scratch_words : usual.scratch_words;
    scan_packing packed;
    if (iso_gpu_scan_packing(&packed, plan) && packed.scratch_words > words)
        words = packed.scratch_words;
    *bytes = words * sizeof(uint64_t);
    return ISO_OK;
}

static gpu_kernel *choose_kernel(const iso_scan_plan *plan, const gpu_scan_args *args, bool quads)
{
    static gpu_kernel *const direct[] = {GPU_SCAN_KERNELS(GPU_KERNEL_ENTRY, direct)};
    static gpu_kernel *const by_sum[][4] = {[ISO_F32] = {GPU_SCAN_KERNELS(GPU_KERNEL_ENTRY, F32)},
                                            [ISO_F64] = {GPU_SCAN_KERNELS(GPU_KERNEL_ENTRY, F64)},
                                            [ISO_U32] = {GPU_SCAN_KERNELS(GPU_KERNEL_ENTRY, U32)},
                                            [ISO_U64] = {GPU_SCAN_KERNELS(GPU_KERNEL_ENTRY, U64)}};
    const bool flipped = quads && !args->backwards &&
                         (args->tiles.dims[0].dim.y < 0 || args->tiles.dims[0].dim.x < 0);
    const bool is_direct = plan->y_dtype == ISO_F32 && plan->x_dtype == ISO_F32 && !flipped;
    return (is_direct ? direct : by_sum[plan->sum])[2 * (args->column_bits > 0) + quads];
}

static gpu_kernel *plan_kernel(scan_tiling *t, const iso_scan_plan *plan)
{
    gpu_scan_args *args = &t->args;
    const bool quads = moves_quads(t);
    const int64_t back = -(int64_t)iso_dtype_size(plan->sum);
    args->backwards =
        quads && args->tiles.dims[0].dim.y == back && args->tiles.dims[0].dim.x == back;
    if (args->backwards) {
        args->tiles.y -= 16 + back;
        args->tiles.x -= 16 + back;
    }
    args->dense = args->axis_bits == t->slot.total && plan->axis.y == 1 && plan->axis.x == 1 &&
                  args->y_bytes == -back && args->x_bytes == -back;
    plan_walk(t, quads ? t->quad_bits : 0);
    return choose_kernel(plan, args, quads);
}

static gpu_kernel *const wide_kernels[] = {[ISO_F32] = &iso_kernel_scan_wide_F32,
                                           [ISO_F64] = &iso_kernel_scan_wide_F64,
                                           [ISO_U32] = &iso_kernel_scan_wide_U32,
                                           [ISO_U64] = &iso_kernel_scan_wide_U64};

/* A kernel, and where its arguments take the scratch. */
typedef struct scan_launch {
    gpu_kernel *kernel;
    const void *args;
    uint32_t blocks, threads, shared_bytes;
    size_t scratch_words;
    uint64_t **ticket, **slots;
} scan_launch;

static iso_status launch(iso_stream *stream, const scan_launch *l)
{
    if (!l->scratch_words)
        return iso_gpu_launch_sized(stream, l->kernel, l->blocks, l->threads, l->shared_bytes,
                                    l->args);
    iso_hold hold;
    ISO_TRY(iso_hold_begin(&hold, stream, l->scratch_words * sizeof(uint64_t)));
    *l->ticket = hold.scratch;
    *l->slots = *l->ticket + SCAN_TICKET_WORDS;
    iso_status status = iso_gpu_fill(stream, hold.scratch, 0, 2 * l->scratch_words);
    if (status == ISO_OK)
        status = iso_gpu_launch_sized(stream, l->kernel, l->blocks, l->threads, l->shared_bytes,
                                      l->args);
    return iso_hold_end(&hold, status);
}

static uint32_t prefetch_lead(const iso_stream *stream, int64_t tile_bytes)
{
    const gpu_device *device = iso_gpu_device(stream->device);
    return (uint32_t)(gpu_prefetch_distance(device, GPU_PREFETCH_BYTES * 3 / 2) / tile_bytes);
}

static iso_status run_packed(iso_stream *stream, scan_packing *p)
{
    gpu_packed_args *args = &p->args;
    gpu_kernel *kernel = args->dtype == ISO_F32 ? &iso_kernel_scan_packed_columns_32
                         : p->width == 4        ? &iso_kernel_scan_packed_pairs
                         : args->columns > 1    ? &iso_kernel_scan_packed_columns_16
                                                : &iso_kernel_scan_packed_rows_16;
    ISO_TRY(iso_gpu_load(stream, kernel, NULL));
    args->blocks = iso_gpu_grid(stream, args->tiles, 1);
    /* Chains get the blocks that have registers. One that starts late finds no ticket left. */
    if (p->scratch_words)
        args->blocks = gpu_blocks(args->blocks, 1,
                                  (uint32_t)iso_gpu_device(stream->device)->processors *
                                      (SCAN_PACKED_RESIDENT * GPU_THREADS / args->threads));
    args->lead = prefetch_lead(stream, (int64_t)args->runs * args->pieces * SCAN_PIECE_BYTES);
    return launch(stream, &(scan_launch){kernel, args, args->blocks, args->threads, p->shared_bytes,
                                         p->scratch_words, &args->ticket, &args->chains.slots});
}

static iso_status run(iso_stream *stream, const iso_scan_plan *plan)
{
    scan_packing p;
    if (stream->device.kind == ISO_CUDA && iso_gpu_scan_packing(&p, plan) && p.fits_addresses &&
        iso_gpu_scan_packing_pays(&p, iso_gpu_device(stream->device)->processors))
        return run_packed(stream, &p);
    scan_tiling t;
    ISO_TRY(iso_gpu_scan_tiling(&t, plan, false));
    if (prefers_wide(&t))
        ISO_TRY(iso_gpu_scan_tiling(&t, plan, true));
    gpu_kernel *kernel = t.wide ? wide_kernels[plan->sum] : plan_kernel(&t, plan);
    uint32_t resident = 0;
    ISO_TRY(iso_gpu_load(stream, kernel, &resident));
    t.args.blocks = gpu_blocks(t.iterations, 1, resident);
    t.args.lead = prefetch_lead(stream, TILE_BYTES << t.wide);
    return launch(stream, &(scan_launch){kernel, &t.args, t.args.blocks, GPU_THREADS, 0,
                                         t.scratch_words, &t.args.ticket, &t.args.chains.slots});
}

const iso_scan_backend iso_scan_backend_gpu = {workspace, run};
