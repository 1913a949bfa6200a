#define SUM_BITS 32
#define SUM_FLOAT true
#include "ops/reduce/gpu/kernel.h"

REDUCE_ON_FLOATS(DEFINE, f32)
