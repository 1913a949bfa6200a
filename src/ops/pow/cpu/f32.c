#define REAL_BITS 32
#include "ops/pow/cpu/kernel.h"

POW_FORMULA(F16)
POW_FORMULA(BF16)
POW_FORMULA(F32)
