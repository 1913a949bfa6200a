#define SUM_BITS 32
#define SUM_FLOAT true
#include "ops/reduce/cpu/kernel.h"

REDUCE_ON_FLOATS(DEFINE, f32)
