/* The family's formulas for the Map engine. They take an iso_exponent, and an iso_slope. */
#pragma once

#include "cpu/kernels/map.h"
#include "ops/pow/plan.h"

#define DECLARE_FORMULAS(dtype)                                                                    \
    map_formula PER_ISA(iso_cpu_pow_##dtype), PER_ISA(iso_cpu_pow_gradient_##dtype);
ISO_FLOAT_DTYPES(DECLARE_FORMULAS)

enum { SLOPE_STEPS = 4 };

static inline void raise_steps(map_formula *formula, void *powers, const void *bases, int64_t steps,
                               const void *exponent)
{
    map_run run = {writer_open(powers, false), {bases}, {MAP_STEP}, steps};
    formula(&run, exponent);
}

/* The wide formula of ops/pow/gradient.h, for up to SLOPE_STEPS steps of values in `dtype`. */
void PER_ISA(iso_cpu_wide_slopes)(iso_dtype dtype, void *results, const void *d, const void *x,
                                  const void *powers, int64_t steps, const iso_slope_rest *s);
