#define SUM_BITS 64
#define SUM_FLOAT false
#include "ops/reduce/cpu/kernel.h"

REDUCE_ON_INTEGERS(DEFINE, u64)
