#define REAL_BITS 32
#define DTYPE F32
#include "ops/elementwise/cpu/kernel.h"
