#define SUM_BITS 32
#define SUM_FLOAT true
#include "gpu/kernels/rows.h"
#include "ops/softmax/formulas.h"

SOFTMAX_ON_FLOATS(GPU_ROW_OPERATOR, f32)
