#include "gpu/memory.h"
#include "gpu/operators.h"
#include "runtime/layout.h"

static iso_status launch_change(iso_stream *stream, iso_rng_state *state, iso_rng_change change,
                                iso_rng_state *before)
{
    const gpu_rng_change_args args = {state, before, change};
    return iso_gpu_launch(stream, KERNEL_rng_change, 1, &args);
}

iso_status iso_gpu_rng_change(iso_stream *stream, iso_rng_state *state, iso_rng_change change,
                              iso_rng_state *before)
{
    if (!before)
        return launch_change(stream, state, change, NULL);
    ISO_TRY(iso_gpu_check_can_wait(stream));
    iso_hold hold;
    ISO_TRY(iso_hold_begin(&hold, stream, sizeof *before));
    iso_status status = launch_change(stream, state, change, hold.scratch);
    if (status == ISO_OK)
        status = iso_gpu_transfer(stream, before, hold.scratch, sizeof *before);
    ISO_TRY(iso_hold_end(&hold, status));
    return stream->backend->stream_synchronize(stream);
}

/* A draw reserves its blocks with one atomic add. A single block does that itself;
 * for more, a launch of one thread does it first and leaves the result in scratch. */
iso_status iso_gpu_random(iso_stream *stream, const iso_random_plan *plan)
{
    const iso_layout *layout = &plan->layout;
    const bool dense = iso_layout_is_dense(layout) && gpu_quad_aligned(layout->y) &&
                       plan->first % 4 == 0 && plan->distribution.unit == 1;
    const bool uniform = plan->distribution.kind == ISO_UNIFORM;
    gpu_random_args args = {.plan = *plan};
    gpu_kernel kernel = KERNEL_random_strided;
    if (dense) {
        kernel = uniform ? KERNEL_uniform_dense : KERNEL_normal_dense;
        args.blocks = gpu_blocks(layout->count, uniform ? GPU_UNIFORM_PIECE : GPU_NORMAL_PIECE,
                                 GPU_MAX_BLOCKS);
    } else {
        args.per_run = (uint64_t)(3 + plan->run + 3) / 4; /* it may start at a block's last word */
        args.draws = args.per_run * (uint64_t)(layout->count / plan->run);
        args.blocks = gpu_blocks((int64_t)args.draws, GPU_THREADS, GPU_MAX_BLOCKS);
    }
    ISO_TRY(iso_gpu_load(stream, kernel, NULL));
    if (args.blocks == 1)
        return iso_gpu_launch(stream, kernel, 1, &args);

    iso_hold hold;
    ISO_TRY(iso_hold_begin(&hold, stream, sizeof(iso_rng_state)));
    args.reserved = hold.scratch;
    const iso_rng_change advance = {.value.position = plan->blocks};
    iso_status status = launch_change(stream, plan->state, advance, hold.scratch);
    if (status == ISO_OK)
        status = iso_gpu_launch(stream, kernel, args.blocks, &args);
    return iso_hold_end(&hold, status);
}
