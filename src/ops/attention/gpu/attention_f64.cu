#define REAL_BITS 64
#include "ops/attention/gpu/backward.h"
#include "ops/attention/gpu/forward.h"
#include "ops/attention/gpu/merge.h"

KERNEL(attention_forward_f64, gpu_attention_args, 2) { forward(args); }
KERNEL(attention_merge_f64, gpu_attention_args, 4)
{
    merge<8>(args, [] {});
}
KERNEL(attention_records_f64, gpu_attention_args, 4) { make_records(args); }
KERNEL(attention_backward_f64, gpu_attention_args, 2) { backward(args); }
