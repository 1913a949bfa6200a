#include "gpu/map.h"
#include "ops/pow/backend.h"
#include "ops/pow/gpu/arguments.h"
#define KERNELS(X)                                                                                 \
    X(pow, pow_F16)                                                                                \
    X(pow, pow_dense_F16)                                                                          \
    X(pow, pow_BF16) X(pow, pow_dense_BF16) X(pow, pow_F32) X(pow, pow_dense_F32) X(pow, pow_F64)  \
        X(pow, pow_dense_F64)
GPU_DEFINE_KERNELS(pow, KERNELS);
#include "runtime/layout.h"

/* The dense kernel leaves what does not fill 16 bytes. */
enum { WORTH_TWO_LAUNCHES = 1 << 20 };

static iso_status run(iso_stream *stream, const iso_pow_plan *plan)
{
    static const struct {
        gpu_kernel *any, *dense;
    } kernels[] = {[ISO_F16] = {&iso_kernel_pow_F16, &iso_kernel_pow_dense_F16},
                   [ISO_BF16] = {&iso_kernel_pow_BF16, &iso_kernel_pow_dense_BF16},
                   [ISO_F32] = {&iso_kernel_pow_F32, &iso_kernel_pow_dense_F32},
                   [ISO_F64] = {&iso_kernel_pow_F64, &iso_kernel_pow_dense_F64}};
    gpu_kernel *any = kernels[plan->dtype].any;
    const int64_t size = (int64_t)iso_dtype_size(plan->dtype);
    iso_layout rest = plan->layout;
    const gpu_pow_dense_args dense = {rest.y, rest.x, rest.count * size / 16, plan->exponent};
    const int64_t odd = rest.count % (16 / size);
    if (iso_layout_is_dense(&rest) && ((uintptr_t)rest.y | (uintptr_t)rest.x) % 16 == 0 &&
        dense.count <= (int64_t)iso_gpu_device(stream->device)->most_blocks * GPU_POW_PIECE &&
        (!odd || dense.count >= WORTH_TWO_LAUNCHES)) {
        if (odd)
            ISO_TRY(iso_gpu_load(stream, any, NULL));
        ISO_TRY(iso_gpu_launch(stream, kernels[plan->dtype].dense,
                               iso_gpu_grid(stream, dense.count, GPU_POW_PIECE), &dense));
        if (!odd)
            return ISO_OK;
        rest.y = (char *)rest.y + 16 * dense.count;
        rest.x = (const char *)rest.x + 16 * dense.count;
        rest.count = rest.dims[0].size = odd;
    }
    gpu_pow_args args;
    args.exponent = plan->exponent;
    ISO_TRY(iso_gpu_plan_map(&args.map, &rest, size, 1));
    return gpu_map_launch(stream, any, &args.map);
}

const iso_pow_backend iso_pow_backend_gpu = {run};
