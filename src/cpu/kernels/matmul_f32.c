#define REAL_BITS 32
#include "cpu/kernels/matmul.h"
