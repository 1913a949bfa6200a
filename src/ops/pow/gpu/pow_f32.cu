#define REAL_BITS 32
#include "ops/pow/gpu/kernel.h"

MAP_KERNELS(pow_F16, 6, 5, power<ISO_F16>)
MAP_KERNELS(pow_BF16, 6, 5, power<ISO_BF16>)
MAP_KERNELS(pow_F32, 6, 5, power<ISO_F32>)
