#define SUM_BITS 64
#define SUM_FLOAT true
#include "ops/reduce/cpu/kernel.h"

REDUCE_ON_FLOATS(DEFINE, f64)
