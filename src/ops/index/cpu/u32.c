#define SUM_BITS 32
#define SUM_FLOAT false
#define INDEX_ADDER iso_cpu_index_add_U32
#include "ops/index/cpu/add.h"
