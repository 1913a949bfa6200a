#define REAL_BITS 64
#include "ops/elementwise/gpu/kernel.h"

MAP_KERNELS(elementwise_F64, 6, 5, any_function<ISO_F64>)
