#define SUM_BITS 64
#define SUM_FLOAT true
#include "cpu/kernels/rows_operator.h"
#include "ops/softmax/formulas.h"

SOFTMAX_ON_FLOATS(CPU_ROW_OPERATOR, f64)
