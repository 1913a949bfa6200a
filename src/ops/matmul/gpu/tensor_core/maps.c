/* Describes a product's operands to TMA, and launches matmul_sm90.cu. */
#include "ops/matmul/gpu/tensor_core/work.h"

/* A map has one axis for the whole batch. Its step divides each of the operand's strides. */
typedef struct batch_axis {
    int64_t size, stride;
    bool fits;
} batch_axis;

static batch_axis batch_axis_of(const iso_layout *batch, int operand)
{
    batch_axis axis = {1, 0, true};
    int64_t reach = 0;
    for (int d = 0; d < batch->ndim; d++) {
        int64_t stride = batch->dims[d].size > 1 ? batch->dims[d].strides[operand] : 0;
        axis.fits &= stride >= 0;
        reach += (batch->dims[d].size - 1) * stride;
        while (stride > 0) {
            const int64_t rest = axis.stride % stride;
            axis.stride = stride;
            stride = rest;
        }
    }
    axis.size += axis.stride ? reach / axis.stride : 0;
    axis.fits &= axis.size <= INT32_MAX;
    return axis;
}

bool iso_matmul_fits_wgmma(const gpu_tensor_args *args)
{
    const iso_matmul_plan *plan = &args->plan;
    const int64_t longest = max_i64(max_i64(plan->a.size, plan->b.size), args->part_k);
    return plan->groups.cut != MATMUL_CUTS_K && longest <= INT32_MAX - MATMUL_PANEL &&
           batch_axis_of(&plan->batch, BATCH_A).fits && batch_axis_of(&plan->batch, BATCH_B).fits;
}

static iso_status encode(iso_device device, gpu_wgmma_args *args, int operand, gpu_map_shape *shape)
{
    const batch_axis axis = batch_axis_of(&args->tensor.plan.batch, operand);
    for (int d = 0; axis.stride && d < args->batch.ndim; d++)
        args->batch.dims[d].strides[operand] /= axis.stride;
    shape->rank = 4;
    shape->sizes[3] = axis.size;
    shape->strides[3] = axis.stride;
    shape->box[2] = shape->box[3] = 1;
    return iso_gpu_tensor_map(device, shape, args->maps + operand);
}

static iso_status map_side(iso_device device, gpu_wgmma_args *args, int operand)
{
    const gpu_tensor_args *tensor = &args->tensor;
    const bool is_a = operand == BATCH_A;
    const iso_matmul_side *side = is_a ? &tensor->plan.a : &tensor->plan.b;
    const gpu_wgmma_side *staged = is_a ? &args->a : &args->b;
    const bool transposed = staged->transposed;
    gpu_map_shape shape = {.data = side->data, .element_bytes = 2};
    shape.sizes[transposed] = tensor->part_k;
    shape.sizes[!transposed] = side->size;
    shape.sizes[2] = tensor->plan.parts;
    shape.strides[1] = transposed ? side->k_stride : side->stride;
    shape.strides[2] = is_a ? tensor->a_part_stride : tensor->b_part_stride;
    shape.box[0] = transposed ? gpu_box_width(staged->extent) : GPU_WGMMA_DEPTH;
    shape.box[1] = (transposed ? GPU_WGMMA_DEPTH : staged->extent) >> (!is_a && args->paired);
    return encode(device, args, operand, &shape);
}

/* The kernel adds a bias on this way only if each row has the same. */
static bool c_can_have_map(const iso_matmul_plan *plan)
{
    const batch_axis axis = batch_axis_of(&plan->batch, BATCH_C);
    const int64_t steps = plan->a.c_stride | plan->b.size | axis.stride;
    return axis.fits && plan->b.c_stride == 1 && plan->a.c_stride >= 0 && !plan->a.bias_stride &&
           ((uintptr_t)plan->c | (uintptr_t)steps * dtype_bytes(plan->c_dtype)) %
                   GPU_MAP_ALIGNMENT ==
               0;
}

static iso_status map_c(iso_device device, gpu_wgmma_args *args)
{
    const iso_matmul_plan *plan = &args->tensor.plan;
    const int bytes = dtype_bytes(plan->c_dtype);
    gpu_map_shape shape = {
        .data = plan->c,
        .element_bytes = bytes,
        .sizes = {plan->b.size, plan->a.size, args->tensor.pieces},
        .strides = {1, plan->a.c_stride, args->tensor.c_piece_stride},
        .box = {(uint32_t)min_i64(gpu_box_width(args->b.extent), 128 / bytes), 16}};
    return encode(device, args, BATCH_C, &shape);
}

iso_status iso_matmul_launch_wgmma(iso_stream *stream, gpu_wgmma_args *args, gpu_kernel *kernel)
{
    args->batch = args->tensor.plan.batch;
    args->has_c_map = c_can_have_map(&args->tensor.plan);
    if (args->has_c_map)
        ISO_TRY(map_c(stream->device, args));
    ISO_TRY(map_side(stream->device, args, BATCH_A));
    ISO_TRY(map_side(stream->device, args, BATCH_B));
    const uint32_t cluster = 1 + args->paired;
    const gpu_cluster_launch shape = {.blocks = args->tensor.walkers * cluster,
                                      .cluster = cluster,
                                      .shared_bytes = gpu_wgmma_shared_bytes(args),
                                      .early = true};
    return iso_gpu_launch_clusters(stream, kernel, shape, args);
}
