/* gauss_real.h, for both float types. */
#pragma once

#include "ops/random/formulas/coefficients.h"
#include "math/polynomial.h"

#define QUANTILE_TAIL 11

#define REAL_BITS 32
#include "ops/random/formulas/gauss_real.h"
#undef REAL_BITS

#define REAL_BITS 64
#include "ops/random/formulas/gauss_real.h"
#undef REAL_BITS
