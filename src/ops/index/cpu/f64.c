#define SUM_BITS 64
#define SUM_FLOAT true
#define INDEX_ADDER iso_cpu_index_add_F64
#include "ops/index/cpu/add.h"
