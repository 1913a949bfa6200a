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
    const bool dense =
        iso_layout_is_dense(layout) && gpu_quad_aligned(layout->y) && plan->distribution.unit == 1;
    gpu_kernel kernel = KERNEL_random_strided;
    int64_t piece = GPU_STRIDED_PIECE;
    if (dense) {
        const bool uniform = plan->distribution.kind == ISO_UNIFORM;
        kernel = uniform ? KERNEL_uniform_dense : KERNEL_normal_dense;
        piece = uniform ? GPU_UNIFORM_PIECE : GPU_NORMAL_PIECE;
    }
    ISO_TRY(iso_gpu_load(stream, kernel, NULL));
    gpu_random_args args = {*plan, NULL, gpu_blocks(layout->count, piece, GPU_MAX_BLOCKS)};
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
