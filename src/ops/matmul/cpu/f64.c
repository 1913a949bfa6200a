#define REAL_BITS 64
#include "ops/matmul/cpu/matmul.h"
