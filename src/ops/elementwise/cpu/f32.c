#define REAL_BITS 32
#define FOR_FLOAT32
#define DTYPE F32
#include "ops/elementwise/cpu/kernel.h"
