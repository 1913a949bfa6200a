#define REAL_BITS 32
#include "ops/elementwise/gpu/kernel.h"

MAP_KERNELS(elementwise_BF16, 6, 5, any_function<ISO_BF16>)
