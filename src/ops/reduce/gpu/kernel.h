/* The includer defines the type of the lanes, as math/sum.h says. */
#pragma once

#include "gpu/kernels/rows.h"
#include "ops/reduce/formulas.h"

#define DEFINE(name, lanes, resident) ROW_KERNEL(reduce_##name##_##lanes, name, resident)
