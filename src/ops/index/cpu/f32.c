#define SUM_BITS 32
#define SUM_FLOAT true
#include "ops/index/cpu/sorted.h"
#include "ops/index/cpu/unsorted.h"

const index_kernels PER_ISA(iso_cpu_index_F32) = {add_sorted, add_unsorted};
