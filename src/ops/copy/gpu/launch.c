#include "gpu/map.h"
#include "ops/copy/plan.h"

#define KERNELS(X) X(copy, copy_1) X(copy, copy_2) X(copy, copy_4) X(copy, copy_8)
GPU_DEFINE_KERNELS(copy, KERNELS);

iso_status iso_gpu_copy(iso_stream *stream, const iso_copy_plan *plan)
{
    static gpu_kernel *const kernels[] = {[1] = &iso_kernel_copy_1,
                                          [2] = &iso_kernel_copy_2,
                                          [4] = &iso_kernel_copy_4,
                                          [8] = &iso_kernel_copy_8};
    /* A complex element is aligned only to its parts. */
    const uintptr_t sizes =
        (uintptr_t)plan->layout.y | (uintptr_t)plan->layout.x | plan->element_bytes | 8;
    const int64_t word_bytes = (int64_t)(sizes & -sizes);
    gpu_map_args args;
    ISO_TRY(iso_gpu_plan_map(&args, &plan->layout, word_bytes, plan->element_bytes / word_bytes));
    return gpu_map_launch(stream, kernels[word_bytes], &args);
}
