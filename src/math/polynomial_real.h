/* Polynomials, for one float type (see real.h). */
#include "math/real.h"

/* Horner's rule over every `step`-th term. */
ISO_MATH vreal R(horner)(vreal x, const real *terms, int count, int step)
{
    const int last = (count - 1) / step * step;
    vreal sum = v_real(terms[last]);
    UNROLL
    for (int i = last - step; i >= 0; i -= step)
        sum = v_fma(sum, x, terms[i]);
    return sum;
}

/* A long one is split into its even and odd terms, which a CPU can work on side by side. */
ISO_MATH vreal R(v_polynomial)(vreal x, const real *terms, int count)
{
    if (count <= 10)
        return R(horner)(x, terms, count, 1);
    return v_fma(R(horner)(x * x, terms + 1, count - 1, 2), x, R(horner)(x * x, terms, count, 2));
}
