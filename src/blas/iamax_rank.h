/* The order of iamax and iamin: the first element with the greatest rank wins. A rank is never
 * negative, and a NaN's is the greatest. This is scalar C, which a CPU's compiler vectorizes. */
#pragma once

#define IAMAX_RANK(name, Real, Rank, magnitude, infinity)                                          \
    ISO_MATH Rank name(Real real, Real imaginary, bool least)                                      \
    {                                                                                              \
        const Real size = magnitude(real) + magnitude(imaginary);                                  \
        Rank bits = 0;                                                                             \
        __builtin_memcpy(&bits, &size, sizeof bits);                                               \
        return size != size ? (infinity) + 1 : least ? (infinity)-bits : bits;                     \
    }

IAMAX_RANK(iamax_rank_f32, float, int32_t, __builtin_fabsf, 0x7f800000)
IAMAX_RANK(iamax_rank_f64, double, int64_t, __builtin_fabs, 0x7ff0000000000000)
