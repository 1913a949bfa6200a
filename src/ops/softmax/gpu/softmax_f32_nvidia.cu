#define SUM_BITS 32
#define SUM_FLOAT true
#include "gpu/kernels/dense.h"
#include "ops/softmax/formulas.h"

SOFTMAX_ON_FLOATS(GPU_DENSE_OPERATOR, f32)
