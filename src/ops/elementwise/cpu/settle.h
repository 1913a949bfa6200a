/* settled_word of rounding.h, compiled once for all dtypes. */
#pragma once

#include "cpu/kernels/kernel.h"
#include "ops/elementwise/plan.h"

vu32 PER_ISA(iso_cpu_settled)(iso_function function, iso_dtype dtype, vu32 x, vu32 y, bool second);
