/* Runs a function, and judges its results against the reference. */
#pragma once

#include "floats.h"
#include "reference.h"

/* Runs f on `count` values of each input, which lie in the host's memory one input after another.
 * `work` is a vector of their dtype on the stream's device, with room for them and the results. */
iso_status evaluate(const reference *f, iso_stream *stream, iso_tensor work, int64_t count,
                    const void *x, void *y);

/* The bits of the correctly rounded result. */
uint64_t correct_bits(const reference *f, iso_dtype dtype, const double *x);

/* A function of one input in double, from libm, with a relative error under SCREEN_ERROR. Null if
 * there is none. */
typedef double screen(double x);
screen *screen_of(const reference *f);

#define SCREEN_ERROR 0x1p-42

/* Gives the correct bits for a dtype up to float32, unless the value is too near a tie to tell. */
static inline bool passes_screen(iso_dtype dtype, double value, uint64_t *bits)
{
    *bits = nearest_bits(dtype, value * (1 - SCREEN_ERROR));
    return *bits == nearest_bits(dtype, value * (1 + SCREEN_ERROR));
}

/* The error of a result, in ulps of the true value, or of `least` if that is greater. A wrong NaN,
 * infinity or sign of zero gives infinity. */
double ulp_error(const reference *f, iso_dtype dtype, const double *x, uint64_t bits, double least);
