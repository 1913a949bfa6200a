/* series.h and estimates.h, in float64 lanes and in float32 lanes. A float32 kernel needs both, and
 * a float64 kernel neither. The includer defines REAL_BITS. */
#pragma once

#if REAL_BITS == 32
#include "math/half.h"

/* A word is one float32, or a pair of 16-bit floats. */
ISO_MATH vf32 word_value(iso_dtype dtype, vu32 word, bool second)
{
    return dtype == ISO_F32 ? v_float(word)
           : second         ? half_second(dtype, word)
                            : half_first(dtype, word);
}

/* As v_widen. A vector unit that converts from memory needs no shuffles. */
ISO_MATH vf64 widened(vf32 x, int part)
{
#if LANES == 16
    __asm__("" : "+m"(x));
    return _mm512_cvtps_pd(((const __m256 *)&x)[part]);
#else
    return v_widen(x, part);
#endif
}

#undef REAL_BITS
#define REAL_BITS 64
#include "ops/elementwise/series.h"

#include "ops/elementwise/estimates.h"
#undef REAL_BITS
#define REAL_BITS 32
#include "ops/elementwise/series.h"

#include "ops/elementwise/estimates.h"
#else
#include "math/real.h"
#endif
