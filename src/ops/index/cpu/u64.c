#define SUM_BITS 64
#define SUM_FLOAT false
#define INDEX_ADDER iso_cpu_index_add_U64
#include "ops/index/cpu/add.h"
