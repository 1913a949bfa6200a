#define SUM_BITS 32
#define SUM_FLOAT true
#include "gpu/kernels/dense.h"
#include "ops/norm/formulas.h"

NORM_ON_FLOATS(GPU_DENSE_OPERATOR, f32)
