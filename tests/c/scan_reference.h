/* Cumsum from its definition, for any dtypes. */
#pragma once

#include "arrays.h"

/* Row-major values for x. Their sizes vary enough for any other order of additions to show. */
void *scan_inputs(iso_dtype dtype, int64_t count, bool special);

/* The row-major values of y, from those of x. */
void *scan_reference(const array *y, iso_dtype x_dtype, const void *x, int axis, unsigned flags);
