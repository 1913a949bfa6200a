#define REAL_BITS 32
#include "ops/sample/cpu/draw.h"
#include "ops/sample/cpu/topk.h"

const sample_kernels PER_ISA(iso_cpu_sample_narrow) = {sample_bytes, sample_rows, topk_bytes,
                                                       topk_rows};
