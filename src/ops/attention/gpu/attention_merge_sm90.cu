/* The merge again, for a launch that starts early: for a few segments, and for many. The kernel
 * before it has waited for those before that, so all else that it reads is there already. */
#define REAL_BITS 32
#include "gpu/kernels/hopper.h"
#include "ops/attention/gpu/merge.h"

KERNEL(attention_merge_few, gpu_attention_args, 6)
{
    merge<GPU_FEW_PARTS>(args, [] { follow_earlier_kernels(); });
}

KERNEL(attention_merge_many, gpu_attention_args, 3)
{
    merge<32>(args, [] { follow_earlier_kernels(); });
}
