#define REAL_BITS 64
#define MATMUL_ENTRY iso_cpu_matmul_f64
#include "ops/matmul/cpu/tasks.h"
