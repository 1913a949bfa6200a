#define SUM_BITS 32
#define SUM_FLOAT false
#include "cpu/kernels/rows_operator.h"
#include "ops/reduce/formulas.h"

REDUCE_ON_INTEGERS(CPU_ROW_OPERATOR, u32)
