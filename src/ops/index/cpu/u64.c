#define SUM_BITS 64
#define SUM_FLOAT false
#include "ops/index/cpu/sorted.h"
#include "ops/index/cpu/unsorted.h"

const index_kernels PER_ISA(iso_cpu_index_U64) = {add_sorted, add_unsorted};
