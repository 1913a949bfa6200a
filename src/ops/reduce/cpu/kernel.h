/* The includer defines the type of the lanes, as math/sum.h says. */
#pragma once

#include "cpu/kernels/kernel.h"
#include "ops/reduce/formulas.h"
#include "cpu/kernels/rows_operator.h"

#define DEFINE(name, lanes, resident) ROW_OPERATOR(PER_ISA(iso_cpu_##name##_##lanes), name)
