#define SUM_BITS 64
#define SUM_FLOAT false
#include "gpu/kernels/rows.h"
#include "ops/softmax/formulas.h"

SOFTMAX_ON_INTEGERS(GPU_ROW_OPERATOR, u64)
