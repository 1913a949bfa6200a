/* polynomial_real.h, for both float types. */
#pragma once

#define REAL_BITS 32
#include "math/polynomial_real.h"
#undef REAL_BITS

#define REAL_BITS 64
#include "math/polynomial_real.h"
#undef REAL_BITS

V_DECLARE(V_FLOATS, polynomial)

/* With `count` terms, from the constant one up. */
#define v_polynomial(x, terms, count) V_CALL(V_FLOATS, polynomial, x, x, terms, count)

/* With all the terms of an array. */
#define POLYNOMIAL(terms, x) v_polynomial(x, terms, (int)(sizeof(terms) / sizeof *(terms)))
