#define SUM_BITS 32
#define SUM_FLOAT true
#include "gpu/kernels/rows.h"
#include "ops/reduce/formulas.h"

REDUCE_ON_FLOATS(GPU_ROW_OPERATOR, f32)
