/* The elementwise functions, as X(name, inputs). The entry points, kernels, Python functions and
 * benchmarks all come from this list. formulas.h has name##_formula for each. */
#pragma once

#define ISO_ELEMENTWISE(X) X(add, 2)
