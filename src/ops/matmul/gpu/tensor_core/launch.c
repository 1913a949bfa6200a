/* The tensor-core order on a GPU: packs what needs it, multiplies with the best kernel that the
 * card may run, and gathers the pieces if there are several. */
#include "ops/copy/copy.h"
#include "ops/matmul/backend.h"
#include "ops/matmul/gpu/gather.h"
#include "ops/matmul/gpu/tensor_core/work.h"

#define KERNELS(X)                                                                                 \
    X(matmul_emulated, matmul_emulated)                                                            \
    X(matmul_small_mma, matmul_mma_small)                                                          \
    X(matmul_mma, matmul_mma_square, .shared_bytes = GPU_MMA_SHARED_BYTES)                         \
    X(matmul_mma, matmul_mma_thin, .shared_bytes = GPU_MMA_SHARED_BYTES)                           \
    GPU_WGMMA_KERNELS(GPU_WGMMA_ENTRY, X)

GPU_DEFINE_KERNELS(tensor_core, KERNELS);

enum { WARPS = GPU_THREADS / 32, BAND = 8, SCRATCH_ALIGNMENT = 256 };

typedef struct work {
    gpu_wgmma_args args; /* the other kernels take only its `tensor` */
    gpu_kernel *kernel;
    uint32_t blocks; /* unless the kernel is sm_90's */
    gpu_level level;
    gpu_packing a, b;
    size_t sum_bytes;
} work;

static void use_tiles(work *w, const iso_stream *stream, gpu_kernel *kernel, uint32_t height,
                      uint32_t width)
{
    gpu_tensor_args *args = &w->args.tensor;
    w->kernel = kernel;
    args->height = height;
    args->width = width;
    args->band = BAND;
    w->blocks = args->walkers = iso_gpu_grid(stream, gpu_tensor_tiles(args, height, width), 1);
}

/* Whether a warp for each tile is quicker than packing and large tiles. Both estimates are in
 * cycles, and were fitted on an H200. */
static bool suits_warps(const work *w, int processors)
{
    const gpu_tensor_args *args = &w->args.tensor;
    const iso_matmul_plan *plan = &args->plan;
    const int64_t rounds = ceil_div(min_i64(args->part_k, MATMUL_PANEL), 32);
    const int64_t small = gpu_tensor_tiles(args, GPU_MMA_SMALL_HEIGHT, GPU_MMA_SMALL_WIDTH);
    const int64_t by_warps = max_i64(rounds * 1700, small / processors * (rounds * 160 + 170));
    const int64_t packs = (w->a.bytes > 0) + (w->b.bytes > 0);
    const bool has_map = plan->b.c_stride == 1 && plan->b.size % 8 == 0;
    const int64_t by_blocks = 500 + packs * 2700 + (int64_t)(w->a.bytes + w->b.bytes) / 1300 +
                              gpu_tensor_tiles(args, 128, 256) / processors * 600 +
                              (has_map ? 0 : gpu_tensor_tiles(args, 128, 32) / processors * 2000);
    return by_warps < by_blocks;
}

static iso_status choose_kernel(work *w, iso_stream *stream)
{
    gpu_tensor_args *args = &w->args.tensor;
    const int processors = iso_gpu_device(stream->device)->processors;
    if (w->level == GPU_PORTABLE) {
        use_tiles(w, stream, &iso_kernel_matmul_emulated, GPU_EMULATED_HEIGHT, GPU_EMULATED_WIDTH);
        return ISO_OK;
    }
    const gpu_tensor_args unpacked = *args;
    w->a = iso_matmul_plan_packing(stream->device, args, BATCH_A);
    w->b = iso_matmul_plan_packing(stream->device, args, BATCH_B);
    if (suits_warps(w, processors)) {
        *args = unpacked;
        w->a.bytes = w->b.bytes = 0;
        use_tiles(w, stream, &iso_kernel_matmul_mma_small, GPU_MMA_SMALL_HEIGHT,
                  GPU_MMA_SMALL_WIDTH);
        w->blocks = (uint32_t)ceil_div(w->blocks, WARPS);
        args->walkers = w->blocks * WARPS;
    } else if (w->level == GPU_SM90 && iso_matmul_fits_wgmma(args)) {
        return iso_matmul_plan_wgmma(stream, &w->args, &w->kernel, &w->sum_bytes);
    } else if (args->plan.a.size > GPU_MMA_THIN_HEIGHT &&
               2 * gpu_tensor_tiles(args, GPU_MMA_SQUARE, GPU_MMA_SQUARE) > processors) {
        use_tiles(w, stream, &iso_kernel_matmul_mma_square, GPU_MMA_SQUARE, GPU_MMA_SQUARE);
    } else {
        use_tiles(w, stream, &iso_kernel_matmul_mma_thin, GPU_MMA_THIN_HEIGHT, GPU_MMA_THIN_WIDTH);
    }
    return ISO_OK;
}

static iso_status make_work(work *w, iso_stream *stream, const iso_matmul_plan *plan)
{
    const int64_t part_k = plan->k / plan->parts;
    const int64_t panels = max_i64(ceil_div(part_k, MATMUL_PANEL), 1);
    *w = (work){.args.tensor = {.plan = *plan,
                                .part_k = part_k,
                                .a_part_stride = part_k * plan->a.k_stride,
                                .b_part_stride = part_k * plan->b.k_stride,
                                .panels = (uint32_t)panels,
                                .pieces = 1},
                .level = GPU_PORTABLE};
    gpu_tensor_args *args = &w->args.tensor;
    if (gpu_tensor_tiles(args, GPU_MMA_SMALL_HEIGHT, GPU_MMA_SMALL_WIDTH) >
        INT32_MAX / (panels * plan->parts))
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the product is too large for a GPU: it takes more than 2^31 tiles");
    args->pieces = (uint32_t)(panels * plan->parts);

    if (plan->k)
        ISO_TRY(iso_gpu_level(stream->device, &w->level));
    ISO_TRY(choose_kernel(w, stream));
    args->tiles_across = (uint32_t)ceil_div(plan->b.size, args->width);
    if (args->pieces > 1)
        w->sum_bytes = (size_t)(args->pieces * iso_matmul_sum_count(plan)) * sizeof(float);
    return ISO_OK;
}

static size_t aligned(size_t bytes) { return (size_t)round_up((int64_t)bytes, SCRATCH_ALIGNMENT); }

static size_t scratch_bytes(const work *w)
{
    return aligned(w->a.bytes) + aligned(w->b.bytes) + w->sum_bytes;
}

static iso_status workspace(const iso_stream *stream, const iso_matmul_plan *plan, size_t *bytes)
{
    work w;
    ISO_TRY(make_work(&w, (iso_stream *)stream, plan));
    *bytes = scratch_bytes(&w);
    return ISO_OK;
}

/* Takes its room from *scratch. */
static iso_status pack(iso_stream *stream, gpu_packing *packing, iso_matmul_side *side,
                       char **scratch)
{
    if (!packing->bytes)
        return ISO_OK;
    side->data = packing->to.data = *scratch;
    *scratch += aligned(packing->bytes);
    return iso_copy_views(stream, &packing->to, &packing->from);
}

/* Makes the kernel write each piece's sums, as the gather takes them. */
static void write_sums(gpu_tensor_args *args, void *sums)
{
    iso_matmul_plan *plan = &args->plan;
    args->c_piece_stride = iso_matmul_sum_count(plan);
    plan->c = sums;
    plan->c_dtype = ISO_F32;
    plan->bias = NULL;
    plan->a.c_stride = plan->b.size;
    plan->a.bias_stride = 0;
    plan->b.c_stride = 1;
    int64_t stride = plan->groups.cut == MATMUL_CUTS_ROWS ? 0 : plan->a.size * plan->b.size;
    for (int d = 0; d < plan->batch.ndim; d++) {
        plan->batch.dims[d].strides[BATCH_C] = stride;
        stride *= plan->batch.dims[d].size;
    }
}

static iso_status launch(iso_stream *stream, const iso_matmul_plan *plan, work *w, char *scratch)
{
    gpu_tensor_args *args = &w->args.tensor;
    ISO_TRY(pack(stream, &w->a, &args->plan.a, &scratch));
    ISO_TRY(pack(stream, &w->b, &args->plan.b, &scratch));
    if (args->pieces > 1)
        write_sums(args, scratch);
    w->args.levels = (float *)scratch;
    ISO_TRY(w->args.stages ? iso_matmul_launch_wgmma(stream, &w->args, w->kernel)
                           : iso_gpu_launch(stream, w->kernel, w->blocks, args));
    return args->pieces > 1 ? iso_matmul_gather(stream, plan, scratch, args->panels, false)
                            : ISO_OK;
}

static iso_status run(iso_stream *stream, const iso_matmul_plan *plan)
{
    work w;
    ISO_TRY(make_work(&w, stream, plan));
    iso_hold hold;
    ISO_TRY(iso_hold_begin(&hold, stream, scratch_bytes(&w)));
    return iso_hold_end(&hold, launch(stream, plan, &w, hold.scratch));
}

const iso_matmul_backend iso_matmul_tensor_core_gpu = {workspace, run};
