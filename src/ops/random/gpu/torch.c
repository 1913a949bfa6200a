/* Launches torch's engines: see torch_cuda.cu and twister.cu. */
#include "ops/random/gpu/generator.h"
#include "runtime/layout.h"
#include "ops/random/torch_pieces.h"

/* One block is through with so few values sooner than a second launch is made. */
enum { FEW_VALUES = 8 * GPU_THREADS };

#define ENTRY(X, formula, dtype)                                                                   \
    [ISO_RECIPE(FORMULA_##formula, ISO_##dtype)] = &iso_kernel_torch_##formula##_##dtype,
static gpu_kernel *const kernels[] = {ISO_TORCH_CUDA_RECIPES(ENTRY, )};

static void divide(const iso_stream *stream, gpu_torch_args *args)
{
    const iso_torch_piece *piece = &args->piece;
    const int64_t round = (int64_t)piece->threads * iso_torch_rows(&args->plan.distribution);
    args->first_round = (uint32_t)(piece->first / round);
    args->parts =
        piece->threads / GPU_THREADS *
        (uint32_t)ceil_div(ceil_div(piece->end, round) - args->first_round, GPU_TORCH_ITERATIONS);
    args->blocks =
        iso_layout_is_dense(&args->plan.layout)
            ? iso_gpu_grid(stream, args->parts, 1)
            : iso_gpu_grid(stream, piece->end_element - piece->first_element, GPU_THREADS);
}

iso_status iso_gpu_torch_cuda(iso_stream *stream, const iso_torch_cuda_plan *plan)
{
    const iso_distribution *d = &plan->draw.distribution;
    gpu_kernel *kernel = iso_layout_is_dense(&plan->draw.layout)
                             ? kernels[ISO_RECIPE(d->formula, d->dtype)]
                             : &iso_kernel_torch_any;
    gpu_torch_args args = {.plan = plan->draw};
    if (plan->whole <= FEW_VALUES) {
        iso_torch_next_piece(plan, &args.piece);
        divide(stream, &args);
        args.blocks = 1;
        return iso_gpu_launch(stream, kernel, 1, &args);
    }
    iso_hold hold;
    ISO_TRY(iso_gpu_reserve(&hold, stream, &plan->draw, kernel, &args.reserved));
    iso_status status = ISO_OK;
    while (status == ISO_OK && iso_torch_next_piece(plan, &args.piece)) {
        divide(stream, &args);
        status = iso_gpu_launch(stream, kernel, args.blocks, &args);
    }
    return iso_hold_end(&hold, status);
}

iso_status iso_gpu_twister(iso_stream *stream, const iso_twister_plan *plan)
{
    return iso_gpu_launch(stream, &iso_kernel_twister, 1, plan);
}

iso_status iso_gpu_twister_jump(iso_stream *stream, const iso_twister_jump *jump)
{
    return iso_gpu_launch(stream, &iso_kernel_twister_jump, 1, jump);
}
