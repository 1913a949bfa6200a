/* series.h and estimates.h, in float64 lanes and in float32 lanes. A float32 kernel needs both, and
 * a float64 kernel neither. The includer defines REAL_BITS. */
#pragma once

#if REAL_BITS == 32
#undef REAL_BITS
#define REAL_BITS 64
#include "ops/elementwise/series.h"

#include "ops/elementwise/estimates.h"
#undef REAL_BITS
#define REAL_BITS 32
#include "ops/elementwise/series.h"

#include "ops/elementwise/estimates.h"
#else
#include "math/real.h"
#endif
