#define REAL_BITS 32
#include "ops/elementwise/gpu/rounded.h"

/* With more blocks, the call to the accurate formulas moves the loop's counters to memory. */
MAP_KERNELS(rounded_F16, 4, 4, rounded_function<ISO_F16>)
MAP_KERNELS(rounded_BF16, 4, 4, rounded_function<ISO_BF16>)
MAP_KERNELS(rounded_F32, 4, 4, rounded_function<ISO_F32>)
