#define SUM_BITS 32
#define SUM_FLOAT false
#include "ops/reduce/gpu/kernel.h"

REDUCE_ON_INTEGERS(DEFINE, u32)
