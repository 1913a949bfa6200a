#define SUM_BITS 32
#define SUM_FLOAT false
#include "gpu/kernels/rows.h"
#include "ops/reduce/formulas.h"

REDUCE_ON_INTEGERS(GPU_ROW_OPERATOR, u32)
