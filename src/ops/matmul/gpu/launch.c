/* Cuts a product into the tiles of matmul.cu, and k into parts if that keeps a GPU busier.
 */
#include "gpu/launch.h"
#include "ops/matmul/backend.h"
#include "ops/matmul/gpu/arguments.h"

// clang-format off
#define GPU_MATMUL_KERNELS(X, dtype) X(matmul, matmul_square_##dtype) X(matmul, matmul_thin_##dtype)
#define KERNELS(X)                                                                                 \
    GPU_MATMUL_KERNELS(X, F16) GPU_MATMUL_KERNELS(X, BF16)                                         \
    GPU_MATMUL_KERNELS(X, F32) GPU_MATMUL_KERNELS(X, F64)                                          \
    X(matmul, matmul_gather_F32) X(matmul, matmul_gather_F64)
// clang-format on

GPU_DEFINE_KERNELS(matmul, KERNELS);

enum { MOST_OPTIONAL_SCRATCH = 1 << 28 };

typedef struct work {
    gpu_matmul_args args;
    gpu_kernel *kernel;
    int64_t blocks;
    size_t scratch;
} work;

/* Whether the last wave of blocks leaves much of the device idle. Thin tiles wait for memory, so
 * it takes several to fill a multiprocessor. */
static bool leaves_idle(int64_t blocks, bool thin, int processors)
{
    const int64_t wave = (int64_t)processors * (thin ? 6 : 1);
    return blocks < round_up(blocks, wave) * 3 / 4 && blocks < 2 * wave;
}

static iso_status make_work(work *w, const iso_stream *stream, const iso_matmul_plan *plan)
{
    static gpu_kernel *const kernels[][2] = {
        [ISO_F16] = {GPU_MATMUL_KERNELS(GPU_KERNEL_ENTRY, F16)},
        [ISO_BF16] = {GPU_MATMUL_KERNELS(GPU_KERNEL_ENTRY, BF16)},
        [ISO_F32] = {GPU_MATMUL_KERNELS(GPU_KERNEL_ENTRY, F32)},
        [ISO_F64] = {GPU_MATMUL_KERNELS(GPU_KERNEL_ENTRY, F64)}};
    if (plan->order || plan->bias || plan->parts > 1 || plan->groups.cut)
        return ISO_FAIL(ISO_ERR_UNSUPPORTED, "the GPU kernels do not take these options yet");
    const int64_t size = plan->dtype == ISO_F64 ? 8 : 4;
    const bool thin = plan->a.size <= MATMUL_THIN;
    const int64_t down = ceil_div(plan->a.size, thin ? GPU_THIN_ROWS : GPU_SQUARE_ROWS);
    const int64_t across = ceil_div(plan->b.size, thin ? GPU_THREADS : GPU_SQUARE_BYTES / size);
    const int64_t tiles = down * across * plan->batch.count;
    const int64_t runs = plan->k ? ceil_div(plan->k, MATMUL_RUN) : 1;
    const int64_t panels = ceil_div(runs, MATMUL_PANEL_RUNS);
    if (tiles > INT32_MAX / panels)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the product is too large for a GPU: it takes more than 2^31 tiles");

    const int64_t part_bytes = plan->a.size * plan->b.size * plan->batch.count * size;
    const bool by_runs =
        leaves_idle(tiles * panels, thin, iso_gpu_device(stream->device)->processors) &&
        runs <= MOST_OPTIONAL_SCRATCH / part_bytes;
    const int64_t parts = by_runs ? runs : panels;
    *w = (work){.args = {.plan = *plan,
                         .tiles_down = (uint32_t)down,
                         .tiles_across = (uint32_t)across,
                         .parts = (uint32_t)parts,
                         .part_runs = by_runs ? 1 : MATMUL_PANEL_RUNS},
                .kernel = kernels[plan->dtype][thin],
                .blocks = tiles * parts,
                .scratch = parts > 1 || iso_dtype_size(plan->c_dtype) == 2
                               ? (size_t)(parts * part_bytes)
                               : 0};
    return ISO_OK;
}

static iso_status workspace(const iso_stream *stream, const iso_matmul_plan *plan, size_t *bytes)
{
    work w;
    ISO_TRY(make_work(&w, stream, plan));
    *bytes = w.scratch;
    return ISO_OK;
}

static iso_status launch(iso_stream *stream, work *w)
{
    const iso_matmul_plan *plan = &w->args.plan;
    gpu_kernel *gather =
        plan->dtype == ISO_F64 ? &iso_kernel_matmul_gather_F64 : &iso_kernel_matmul_gather_F32;
    if (w->scratch)
        ISO_TRY(iso_gpu_load(stream, gather, NULL));
    ISO_TRY(iso_gpu_launch_all(stream, w->kernel, w->blocks, &w->args, &w->args.first));
    if (!w->scratch)
        return ISO_OK;
    w->args.blocks =
        iso_gpu_grid(stream, plan->a.size * plan->b.size * plan->batch.count, GPU_THREADS);
    return iso_gpu_launch(stream, gather, w->args.blocks, &w->args);
}

static iso_status run(iso_stream *stream, const iso_matmul_plan *plan)
{
    work w;
    ISO_TRY(make_work(&w, stream, plan));
    iso_hold hold;
    ISO_TRY(iso_hold_begin(&hold, stream, w.scratch));
    w.args.sums = hold.scratch;
    return iso_hold_end(&hold, launch(stream, &w));
}

const iso_matmul_backend iso_matmul_backend_gpu = {workspace, run};
