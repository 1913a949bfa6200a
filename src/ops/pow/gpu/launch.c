#include "gpu/map.h"
#include "gpu/operators.h"
#include "runtime/layout.h"

/* The dense kernel leaves what does not fill 16 bytes. */
enum { WORTH_TWO_LAUNCHES = 1 << 20 };

iso_status iso_gpu_pow(iso_stream *stream, const iso_pow_plan *plan)
{
    static const struct {
        gpu_kernel any, dense;
    } kernels[] = {[ISO_F16] = {KERNEL_pow_F16, KERNEL_pow_dense_F16},
                   [ISO_BF16] = {KERNEL_pow_BF16, KERNEL_pow_dense_BF16},
                   [ISO_F32] = {KERNEL_pow_F32, KERNEL_pow_dense_F32},
                   [ISO_F64] = {KERNEL_pow_F64, KERNEL_pow_dense_F64}};
    const gpu_kernel any = kernels[plan->dtype].any;
    const int64_t size = (int64_t)iso_dtype_size(plan->dtype);
    iso_layout rest = plan->layout;
    const gpu_pow_dense_args dense = {rest.y, rest.x, rest.count * size / 16, plan->exponent};
    const int64_t odd = rest.count % (16 / size);
    if (iso_layout_is_dense(&rest) && ((uintptr_t)rest.y | (uintptr_t)rest.x) % 16 == 0 &&
        dense.count <= (int64_t)GPU_MAX_BLOCKS * GPU_POW_PIECE &&
        (!odd || dense.count >= WORTH_TWO_LAUNCHES)) {
        if (odd)
            ISO_TRY(iso_gpu_load(stream, any, NULL));
        ISO_TRY(iso_gpu_launch(stream, kernels[plan->dtype].dense,
                               gpu_blocks(dense.count, GPU_POW_PIECE, GPU_MAX_BLOCKS), &dense));
        if (!odd)
            return ISO_OK;
        rest = (iso_layout){(char *)rest.y + 16 * dense.count,
                            (const char *)rest.x + 16 * dense.count,
                            odd,
                            1,
                            {{odd, 1, 1}}};
    }
    gpu_pow_args args;
    args.exponent = plan->exponent;
    ISO_TRY(iso_gpu_plan_map(&args.map, &rest, size, 1));
    return iso_gpu_launch(stream, any, gpu_map_blocks(&args.map), &args);
}
