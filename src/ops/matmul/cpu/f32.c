#define REAL_BITS 32
#include "ops/matmul/cpu/matmul.h"
