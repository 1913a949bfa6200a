/* What the formulas include comes first, so that it stays out of the namespace. */
#include "gpu/kernels/map.h"
#include "math/polynomial.h"
#include "ops/pow/plan.h"

#define REAL_BITS 64
namespace wide
{
#include "ops/pow/formula.h"
#include "ops/pow/gradient.h"
} // namespace wide
#undef REAL_BITS
#undef LOG2E_HIGH
#undef LOG2E_LOW
#undef POW_FAR_START
#undef POW_GUESS_2
#undef POW_GUESS_3

#define REAL_BITS 32
#include "ops/pow/gpu/kernel.h"

#include "ops/pow/gradient.h"

#include "ops/pow/gpu/gradient.h"

GRADIENT_KERNELS(F16)
GRADIENT_KERNELS(BF16)
GRADIENT_KERNELS(F32)
