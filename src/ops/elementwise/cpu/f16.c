#define REAL_BITS 32
#define DTYPE F16
#include "ops/elementwise/cpu/kernel.h"
