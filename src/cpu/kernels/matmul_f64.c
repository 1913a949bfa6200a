#define REAL_BITS 64
#include "cpu/kernels/matmul.h"
