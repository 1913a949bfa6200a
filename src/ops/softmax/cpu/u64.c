#define SUM_BITS 64
#define SUM_FLOAT false
#include "cpu/kernels/rows_operator.h"
#include "ops/softmax/formulas.h"

SOFTMAX_ON_INTEGERS(CPU_ROW_OPERATOR, u64)
