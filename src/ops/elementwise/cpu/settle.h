/* Rounds a step of which some values are in doubt. One copy of the accurate formulas serves all
 * functions and dtypes. The includer defines REAL_BITS as 32. */
#pragma once

#include "cpu/kernels/map.h"
#include "ops/elementwise/rounding.h"

typedef struct doubtful_step {
    vu32 words[MAP_VECTORS]; /* the inputs, and then the results */
    word_estimates estimates[MAP_VECTORS];
} doubtful_step;

void PER_ISA(iso_cpu_settle)(iso_function function, iso_dtype dtype, doubtful_step *step);
