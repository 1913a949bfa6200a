#define REAL_BITS 64
#include "ops/pow/gpu/kernel.h"

#include "ops/pow/gradient.h"

namespace wide
{
using ::pow_all_direct, ::pow_any, ::pow_table, ::slope_wide;
} // namespace wide

#include "ops/pow/gpu/gradient.h"

GRADIENT_KERNELS(F64)
