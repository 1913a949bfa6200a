#define SUM_BITS 32
#define SUM_FLOAT true
#define INDEX_ADDER iso_cpu_index_add_F32
#include "ops/index/cpu/add.h"
