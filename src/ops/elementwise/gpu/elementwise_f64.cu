#define REAL_BITS 64
#include "ops/elementwise/gpu/kernel.h"

MAP_KERNELS(elementwise_F64, 5, 4, any_function<ISO_F64>)
