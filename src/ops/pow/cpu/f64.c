#define REAL_BITS 64
#include "ops/pow/cpu/kernel.h"

POW_FORMULA(F64)
