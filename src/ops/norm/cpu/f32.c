#define SUM_BITS 32
#define SUM_FLOAT true
#include "cpu/kernels/rows_operator.h"
#include "ops/norm/formulas.h"

NORM_ON_FLOATS(CPU_ROW_OPERATOR, f32)
