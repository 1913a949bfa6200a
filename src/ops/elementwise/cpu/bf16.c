#define REAL_BITS 32
#define DTYPE BF16
#include "ops/elementwise/cpu/kernel.h"
