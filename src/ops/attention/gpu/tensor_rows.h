/* What the sm_90 kernels add to rows.h. */
#pragma once

#include "gpu/kernels/mma.h"
#include "ops/attention/gpu/rows.h"

#define NO_LOGIT (-__builtin_inff())

DEVICE int lane() { return (int)thread_id() % 32; }

/* As attention_higher, in one instruction. */
DEVICE float higher(float a, float b)
{
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

/* What a row's sums are multiplied by as they are written. */
DEVICE float row_factor(const gpu_attention_args &args, float top, float weight)
{
    return args.parts > 1 ? 1 : attention_inverse_f32(top, weight);
}

/* Writes the end of a row of partial sums, or else any lse. `batch` counts on through the parts. */
DEVICE void write_weight(const gpu_attention_args &args, int64_t batch, int64_t head, int64_t query,
                         float top, float weight)
{
    const iso_attention_view &to = args.parts > 1 ? args.partials : args.plan.lse;
    if (!to.data)
        return;
    float *row = (float *)to.data + attention_offset(&to, batch, head, query);
    if (args.parts > 1)
        *(pack<float, 2> *)(row + to.row - 2) = {{top, weight}};
    else
        *row = attention_lse_f32(true, top, weight);
}
