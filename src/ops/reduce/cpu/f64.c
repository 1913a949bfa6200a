#define SUM_BITS 64
#define SUM_FLOAT true
#include "cpu/kernels/rows_operator.h"
#include "ops/reduce/formulas.h"

REDUCE_ON_FLOATS(CPU_ROW_OPERATOR, f64)
