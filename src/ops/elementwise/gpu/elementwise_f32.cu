#define REAL_BITS 32
#define FOR_FLOAT32
#include "ops/elementwise/gpu/kernel.h"

MAP_KERNELS(elementwise_F32, 6, 5, any_function<ISO_F32>)
