#define SUM_BITS 32
#define SUM_FLOAT true
#include "gpu/kernels/rows.h"
#include "ops/norm/formulas.h"

NORM_ON_FLOATS(GPU_ROW_OPERATOR, f32)
