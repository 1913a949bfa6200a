#define REAL_BITS 32
#include "ops/elementwise/gpu/rounded.h"

MAP_KERNELS(rounded_F16, 6, 5, rounded_function<ISO_F16>)
MAP_KERNELS(rounded_BF16, 6, 5, rounded_function<ISO_BF16>)
MAP_KERNELS(rounded_F32, 6, 5, rounded_function<ISO_F32>)
