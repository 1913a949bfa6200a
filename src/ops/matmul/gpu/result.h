/* Finishes a product's elements: adds the bias, and rounds to c's dtype. */
#pragma once

#include "gpu/kernels/sums.h"
#include "ops/matmul/plan.h"

template <class Sum> DEVICE Sum with_bias(const iso_matmul_plan &plan, int64_t offset, Sum sum)
{
    if (!plan.bias)
        return sum;
    if (sizeof(Sum) == 8 || plan.bias_dtype == ISO_F32)
        return sum + ((const Sum *)plan.bias)[offset];
    return sum + half_first(plan.bias_dtype, ((const uint16_t *)plan.bias)[offset]);
}

/* The offsets count elements from plan.c and plan.bias. */
template <class Sum>
DEVICE void store_result(const iso_matmul_plan &plan, int64_t offset, int64_t bias_offset, Sum sum)
{
    sum = with_bias(plan, bias_offset, sum);
    if (sizeof(Sum) == 8 || plan.c_dtype == ISO_F32)
        ((Sum *)plan.c)[offset] = v_canonical(sum);
    else
        ((uint16_t *)plan.c)[offset] = (uint16_t)half_pack_canonical(plan.c_dtype, (float)sum, 0);
}
