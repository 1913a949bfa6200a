/* Converts a run of values between two real dtypes, by the rules of math/convert.h. */
#pragma once

#include "cpu/isa.h"

/* The dtypes differ, and the runs do not overlap. */
void PER_ISA(iso_cpu_convert)(void *to, iso_dtype to_dtype, const void *from, iso_dtype from_dtype,
                              int64_t count);

/* The same, a value at a time. It is quick enough only where integers take part. */
void PER_ISA(iso_cpu_convert_each)(void *to, iso_dtype to_dtype, const void *from,
                                   iso_dtype from_dtype, int64_t count);
