#define SUM_BITS 32
#define SUM_FLOAT false
#include "gpu/kernels/dense.h"
#include "ops/reduce/formulas.h"

REDUCE_ON_INTEGERS(GPU_DENSE_OPERATOR, u32)
