#include "gpu/map.h"
#include "gpu/operators.h"

iso_status iso_gpu_copy(iso_stream *stream, const iso_copy_plan *plan)
{
    static const gpu_kernel kernels[] = {
        [1] = KERNEL_copy_1, [2] = KERNEL_copy_2, [4] = KERNEL_copy_4, [8] = KERNEL_copy_8};
    /* A complex element is aligned only to its parts. */
    const uintptr_t sizes =
        (uintptr_t)plan->layout.y | (uintptr_t)plan->layout.x | plan->element_bytes | 8;
    const int64_t word_bytes = (int64_t)(sizes & -sizes);
    gpu_map_args args;
    ISO_TRY(iso_gpu_plan_map(&args, &plan->layout, word_bytes, plan->element_bytes / word_bytes));
    return iso_gpu_launch(stream, kernels[word_bytes], gpu_map_blocks(&args), &args);
}
