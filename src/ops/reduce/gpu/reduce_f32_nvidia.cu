#define SUM_BITS 32
#define SUM_FLOAT true
#include "gpu/kernels/dense.h"
#include "ops/reduce/formulas.h"

REDUCE_ON_FLOATS(GPU_DENSE_OPERATOR, f32)
