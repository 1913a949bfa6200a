/* gauss_real.h, for both float types. */
#pragma once

#include "math/coefficients.h"
#include "math/polynomial.h"

#define QUANTILE_TAIL 11

#define REAL_BITS 32
#include "math/gauss_real.h"
#undef REAL_BITS

#define REAL_BITS 64
#include "math/gauss_real.h"
#undef REAL_BITS
