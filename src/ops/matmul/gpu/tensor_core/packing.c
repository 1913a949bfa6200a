/* The tensor cores' kernels fetch 16 aligned bytes at a time. Other operands are copied first. */
#include "ops/matmul/gpu/tensor_core/work.h"

#include <stdlib.h>

enum { UNIT = GPU_MAP_ALIGNMENT / sizeof(uint16_t), LINE = 64 }; /* in values */

/* A group may start anywhere, so the axis that is cut cannot be the one without gaps. */
static bool may_lie_along_k(const iso_matmul_plan *plan)
{
    return plan->groups.cut != MATMUL_CUTS_K;
}

static bool may_lie_along_side(const iso_matmul_plan *plan, int operand)
{
    return plan->groups.cut != MATMUL_CUTS_ROWS || operand != BATCH_A;
}

static bool can_be_fetched(const gpu_tensor_args *args, const iso_matmul_side *side, int operand)
{
    const iso_matmul_plan *plan = &args->plan;
    bool fits = (uintptr_t)side->data % GPU_MAP_ALIGNMENT == 0;
    for (int d = 0; plan->batch.count > 1 && d < plan->batch.ndim; d++) {
        const iso_dim *dim = &plan->batch.dims[d];
        fits &= dim->size == 1 || (dim->strides[operand] >= 0 && dim->strides[operand] % UNIT == 0);
    }
    if (plan->k == 1)
        return fits && may_lie_along_side(plan, operand) && side->stride == 1;
    if (side->k_stride == 1)
        return fits && may_lie_along_k(plan) && (plan->parts == 1 || args->part_k % UNIT == 0) &&
               (side->size == 1 || (side->stride > 0 && side->stride % UNIT == 0));
    return fits && may_lie_along_side(plan, operand) && side->stride == 1 && side->k_stride > 0 &&
           side->k_stride % UNIT == 0;
}

/* Adds an axis to both views, outside those that they have, and gives the copy's stride along it.
 */
static int64_t add_axis(gpu_packing *p, int64_t *span, int64_t size, int64_t stride)
{
    const int64_t packed = *span;
    const int d = p->to.ndim;
    if (size > 1 || !d) {
        p->from.ndim = ++p->to.ndim;
        p->from.shape[d] = p->to.shape[d] = size;
        p->from.strides[d] = stride;
        p->to.strides[d] = packed;
    }
    *span *= d ? size : round_up(size, size / LINE > 8 ? LINE : UNIT);
    return packed;
}

gpu_packing iso_matmul_plan_packing(iso_device device, gpu_tensor_args *args, int operand)
{
    iso_matmul_plan *plan = &args->plan;
    iso_matmul_side *side = operand == BATCH_A ? &plan->a : &plan->b;
    int64_t *part_stride = operand == BATCH_A ? &args->a_part_stride : &args->b_part_stride;
    gpu_packing p = {.to = {.device = device, .dtype = plan->dtype}};
    if (can_be_fetched(args, side, operand))
        return p;
    p.from = p.to;
    p.from.data = (void *)side->data;

    /* The copy is quickest if it does not transpose. Parts along k take an axis of their own. */
    const bool room = plan->batch.ndim + 3 <= ISO_MAX_DIMS;
    const bool along_k = !may_lie_along_side(plan, operand) ||
                         (may_lie_along_k(plan) && room &&
                          (side->size < UNIT || llabs(side->k_stride) <= llabs(side->stride)));
    int64_t span = 1;
    if (along_k) {
        side->k_stride = add_axis(&p, &span, args->part_k, side->k_stride);
        *part_stride = add_axis(&p, &span, plan->parts, *part_stride);
        side->stride = add_axis(&p, &span, side->size, side->stride);
    } else {
        side->stride = add_axis(&p, &span, side->size, side->stride);
        side->k_stride = add_axis(&p, &span, plan->k, side->k_stride);
        *part_stride = args->part_k * side->k_stride;
    }
    for (int d = 0; d < plan->batch.ndim; d++) {
        iso_dim *dim = &plan->batch.dims[d];
        if (dim->strides[operand])
            dim->strides[operand] = add_axis(&p, &span, dim->size, dim->strides[operand]);
    }
    p.bytes = (size_t)span * sizeof(uint16_t);
    return p;
}
