#define REAL_BITS 64
#define DTYPE F64
#include "ops/elementwise/cpu/kernel.h"
