/* Chooses the shape of matmul_sm90.cu's work, by an estimate of each candidate's time. No choice
 * changes a bit. */
#include "ops/matmul/gpu/tensor_core/work.h"

#include <math.h>

#define ROW(unused, width, adds_parts)                                                             \
    {width, adds_parts, &iso_kernel_matmul_wgmma_##width##_##adds_parts},
GPU_WGMMA_KERNELS(GPU_WGMMA_ENTRY, GPU_DECLARE_KERNEL)

static const struct kernel {
    uint32_t width;
    bool adds_parts;
    gpu_kernel *kernel;
} kernels[] = {GPU_WGMMA_KERNELS(ROW, )};

enum { BAND_ROWS = 2048 };

typedef struct tiling {
    const struct kernel *kernel;
    uint32_t height; /* of a block's tile */
    uint32_t cluster;
} tiling;

/* The rows of a that a stage holds. */
static uint32_t a_extent(const gpu_wgmma_args *args, uint32_t height)
{
    const int64_t rows = args->tensor.plan.a.size;
    if (rows > GPU_WGMMA_ROWS / 2 || height > GPU_WGMMA_ROWS)
        return height;
    return rows > 16 ? 32 : rows > 8 || args->a.transposed ? 16 : 8;
}

static int64_t tile_count(const gpu_tensor_args *tensor, const tiling *t)
{
    const int64_t tiles =
        gpu_tensor_tiles(tensor, (int64_t)t->height * t->cluster, t->kernel->width);
    return t->kernel->adds_parts ? tiles / tensor->pieces : tiles;
}

/* The largest of three times that overlap, and a little more where two are close. */
static float overlapped(float a, float b, float c)
{
    return sqrtf(sqrtf(a * a * a * a + b * b * b * b + c * c * c * c));
}

/* How many whole tiles the busiest block takes. The last panel's tiles come last, and may be short.
 */
static float wave_count(const gpu_tensor_args *tensor, int64_t blocks, int processors)
{
    const float waves = (float)ceil_div(blocks, processors);
    const int64_t rest = tensor->part_k % MATMUL_PANEL;
    if (tensor->panels == 1 || !rest)
        return waves;
    const float whole = (float)ceil_div(blocks - blocks / tensor->panels, processors);
    return whole + (waves - whole) * (float)rest / MATMUL_PANEL;
}

/* In cycles. The constants were fitted to the times of all candidates on an H200. */
static float estimate(const gpu_wgmma_args *args, const tiling *t, int processors)
{
    const gpu_tensor_args *tensor = &args->tensor;
    const int64_t tiles = tile_count(tensor, t);
    const float blocks = (float)(tiles * t->cluster);
    const int64_t depth = min_i64(tensor->part_k, MATMUL_PANEL);
    const float waves = wave_count(tensor, tiles * t->cluster, processors);
    const float width = (float)t->kernel->width;
    const float rows = (float)a_extent(args, t->height);
    const float groups = (float)t->height / GPU_WGMMA_ROWS;
    const float narrowness =
        args->b.transposed ? 64.0F / (float)gpu_box_width(t->kernel->width) - 1 : 0;
    const float parts = t->kernel->adds_parts ? (float)tensor->pieces : 1;
    const float layers = parts * (float)round_up(ceil_div(depth, GPU_WGMMA_DEPTH),
                                                 GPU_WGMMA_LAYERS(t->kernel->width));

    const float in_tensor_cores = groups * 2 * width;
    const float in_tma = 80 + 0.9F * (rows + width * (1 + 0.9F * narrowness));
    const float in_cache =
        0.012F * fminf(blocks, (float)processors) * (rows + width / (float)t->cluster);
    float layer = overlapped(in_tensor_cores, in_tma, in_cache);
    /* A pair starts sooner, but later its blocks wait for each other. */
    if (t->cluster > 1 && (t->height == GPU_WGMMA_ROWS || width <= 64))
        layer *= args->a.transposed ? 1.15F : 1.04F;
    /* With narrow boxes, the time for two transposed sides is erratic. */
    if (narrowness > 0 && args->a.transposed)
        layer *= 1.25F;
    const float per_tile = layers * layer + 600 + (5 + parts) * width * groups;
    const bool gathers = tensor->pieces > 1 && !t->kernel->adds_parts;
    return waves * per_tile - (t->cluster > 1 ? 500.0F : 0) +
           (gathers ? 7000 + 0.004F * blocks * rows * width : 0);
}

static tiling choose(const gpu_wgmma_args *args, int processors)
{
    static const tiling shapes[] = {{NULL, 64, 1}, {NULL, 128, 1}, {NULL, 64, 2}, {NULL, 128, 2}};
    const gpu_tensor_args *tensor = &args->tensor;
    const bool can_add_parts = tensor->plan.parts > 1 && tensor->panels == 1;
    const size_t count = tensor->plan.a.size <= GPU_WGMMA_ROWS ? 1 : ISO_COUNT(shapes);
    tiling best = {kernels, GPU_WGMMA_ROWS, 1};
    float least = INFINITY;
    for (size_t i = 0; i < ISO_COUNT(kernels); i++)
        for (size_t j = 0; j < count && (can_add_parts || !kernels[i].adds_parts); j++) {
            tiling t = shapes[j];
            t.kernel = kernels + i;
            if (GPU_WGMMA_LAYERS(t.kernel->width) > 1 && t.height > GPU_WGMMA_ROWS)
                continue; /* Too few stages would fit. */
            const float time = estimate(args, &t, processors);
            if (time <= least) {
                best = t;
                least = time;
            }
        }
    return best;
}

iso_status iso_matmul_plan_wgmma(iso_stream *stream, gpu_wgmma_args *args, gpu_kernel **kernel,
                                 size_t *bytes)
{
    gpu_tensor_args *tensor = &args->tensor;
    args->a.transposed = tensor->plan.a.k_stride != 1;
    args->b.transposed = tensor->plan.b.k_stride != 1;
    tiling t = choose(args, iso_gpu_device(stream->device)->processors);
    const uint32_t width = t.kernel->width;
    uint32_t resident = 0;
    *kernel = t.kernel->kernel;
    ISO_TRY(iso_gpu_load_clusters(stream, *kernel, t.cluster, &resident));

    tensor->walkers = (uint32_t)min_i64(tile_count(tensor, &t), resident / t.cluster);
    tensor->height = t.height * t.cluster;
    tensor->width = width;
    tensor->band = BAND_ROWS / tensor->height;
    args->a.extent = a_extent(args, t.height);
    args->b.extent = width;
    args->paired = t.cluster > 1;
    /* A model's weights would otherwise push the code of its small kernels out of the L2 cache. */
    args->b.is_read_once = tensor->plan.a.size <= GPU_WGMMA_ROWS;
    args->layers = GPU_WGMMA_LAYERS(width);
    const uint32_t spare = GPU_WGMMA_SHARED_BYTES - gpu_wgmma_shared_bytes(args);
    args->stages = (uint32_t)min_i64(spare / gpu_wgmma_stage_bytes(args), GPU_WGMMA_MOST_STAGES);

    args->parts = t.kernel->adds_parts ? tensor->pieces : 1;
    tensor->pieces /= args->parts;
    const int64_t levels = max_i64(__builtin_ctz(args->parts) - GPU_WGMMA_KEPT_LEVELS, 0);
    *bytes =
        (size_t)levels * tensor->walkers * t.cluster * 2 * GPU_WGMMA_ROWS * width * sizeof(float);
    return ISO_OK;
}
