#define REAL_BITS 64
#include "ops/elementwise/gpu/rounded.h"

MAP_KERNELS(rounded_F64, 5, 4, rounded_function<ISO_F64>)
