#include "gpu/operators.h"
#include "runtime/layout.h"

iso_status iso_gpu_pow(iso_stream *stream, const iso_pow_plan *plan)
{
    const iso_layout *layout = &plan->layout;
    const bool dense =
        iso_layout_is_dense(layout) && layout->count <= (int64_t)GPU_MAX_BLOCKS * GPU_POW_PIECE;
    const gpu_pow_args args = {
        *plan,
        gpu_blocks(layout->count, dense ? GPU_POW_PIECE : GPU_STRIDED_PIECE, GPU_MAX_BLOCKS)};
    return iso_gpu_launch(stream, dense ? KERNEL_pow_dense : KERNEL_pow_strided, args.blocks,
                          &args);
}
