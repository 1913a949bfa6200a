#define REAL_BITS 64
#include "ops/pow/gpu/kernel.h"

MAP_KERNELS(pow_F64, 6, 5, power<ISO_F64>)
