#define REAL_BITS 32
#include "ops/elementwise/cpu/settle.h"

#include "ops/elementwise/rounding.h"

vu32 PER_ISA(iso_cpu_settled)(iso_function function, iso_dtype dtype, vu32 x, vu32 y, bool second)
{
    return settled_word(function, dtype, x, y, second);
}
