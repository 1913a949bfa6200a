#include "gpu/operators.h"

iso_status iso_gpu_copy(iso_stream *stream, const iso_copy_plan *plan)
{
    const gpu_copy_args args = {*plan,
                                gpu_blocks(plan->layout.count, GPU_STRIDED_PIECE, GPU_MAX_BLOCKS)};
    return iso_gpu_launch(stream, KERNEL_copy_strided, args.blocks, &args);
}
