/* polynomial_real.h, for both float types. */
#pragma once

/* The polynomial of coefficients.h that has this name. */
#define POLYNOMIAL(name, x)                                                                        \
    R(polynomial)(x, R(name##_terms), (int)(sizeof R(name##_terms) / sizeof(real)))

#define REAL_BITS 32
#include "math/polynomial_real.h"
#undef REAL_BITS

#define REAL_BITS 64
#include "math/polynomial_real.h"
#undef REAL_BITS
