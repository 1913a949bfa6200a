#define REAL_BITS 32
#define MATMUL_ENTRY iso_cpu_matmul_f32
#include "ops/matmul/cpu/tasks.h"
