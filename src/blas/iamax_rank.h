/* The order of iamax and iamin: the first element with the greatest rank wins. A rank is never
 * negative, and a NaN's is the greatest. This is plain C, which a CPU's compiler vectorizes. */
#pragma once

#define EXTREME_RANK(name, Real, Rank, magnitude, infinity)                                        \
    ISO_MATH Rank name(Real real, Real imaginary, bool least)                                      \
    {                                                                                              \
        const Real size = magnitude(real) + magnitude(imaginary);                                  \
        Rank bits = 0;                                                                             \
        __builtin_memcpy(&bits, &size, sizeof bits);                                               \
        return size != size ? (infinity) + 1 : least ? (infinity)-bits : bits;                     \
    }

EXTREME_RANK(extreme_rank_f32, float, int32_t, __builtin_fabsf, 0x7f800000)
EXTREME_RANK(extreme_rank_f64, double, int64_t, __builtin_fabs, 0x7ff0000000000000)
