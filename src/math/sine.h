/* The sine and cosine in double-double, with a relative error under 2^-56 for any argument.
 *
 * Method: x = k pi / 2 + r with |r| <= pi / 4, and a polynomial in r^2. Three parts of pi reduce
 * an x under 2^40. A larger one is multiplied by the bits of 2 / pi that matter to it (Payne and
 * Hanek's method). No float64 is nearer to a multiple of pi / 2 than 2^-61. */
#pragma once

#include "math/coefficients.h"
#include "math/double_double.h"

/* The fraction of a whole circle, in 128 bits, of the float64 from 2^40 up that has these bits. */
ISO_MATH unsigned __int128 circle_fraction(uint64_t bits)
{
    const uint64_t digits = (bits & F64_FRACTION) | (F64_FRACTION + 1);
    const uint32_t first = (uint32_t)(bits >> 52) - (1023 + 52) + 62;
    unsigned __int128 sum = 0;
    UNROLL
    for (uint32_t i = 0; i < 3; i++) {
        const uint64_t *words = two_over_pi + first / 64 + i;
        const uint64_t window = words[0] << first % 64 | words[1] >> 1 >> (63 - first % 64);
        const unsigned __int128 product = (unsigned __int128)digits * window;
        sum += i == 0 ? product << 64 : i == 1 ? product : product >> 64;
    }
    return sum;
}

/* For a >= 2^40. Other lanes get no meaningful result. */
ISO_MATH vdd reduce_huge(vf64 a, vu64 *quadrant)
{
    const vf64 huge = v_at_least(a, 0x1p40);
    uint64_t words[3][LANES / WIDE_PARTS];
    __builtin_memcpy(words[0], &huge, sizeof huge);
    NO_UNROLL
    for (int lane = 0; lane < LANES / WIDE_PARTS; lane++) {
        const unsigned __int128 moved =
            circle_fraction(words[0][lane]) + ((unsigned __int128)1 << 125);
        words[1][lane] = (uint64_t)(moved >> 64);
        words[2][lane] = (uint64_t)moved;
    }
    vu64 high;
    vu64 low;
    __builtin_memcpy(&high, words[1], sizeof high);
    __builtin_memcpy(&low, words[2], sizeof low);
    *quadrant = high >> 62;

    /* The other 126 bits, in three pieces that are each exact. */
    const vf64 first = v_one_and(high >> 10) - 1.5;
    const vf64 second = (v_one_and(high << 42 | low >> 22) - 1) * 0x1p-52;
    const vf64 third = (v_one_and(low << 30) - 1) * 0x1p-104;
    const vdd quarters = dd_plus_low(dd_quick_sum(first, second), third);
    return dd_multiply(dd_normalized(quarters), dd_times_exactly(DD_CONSTANT(PI), 0.5));
}

/* Gives r for a = |x|, and k in the low bits of `quadrant`. */
ISO_MATH vdd reduce_angle(vf64 a, vu64 *quadrant)
{
    const vf64 rounded = v_fma(a, 2 * F64_INVERSE_PI, 0x1.8p52);
    const vf64 half_k = (rounded - 0x1.8p52) * 0.5;
    const vdd middle = dd_product(half_k, v_splat_f64(-F64_PI_LOW));
    vdd r = dd_sum(v_fma(half_k, -F64_PI, a), middle.high);
    r = dd_plus_low(r, v_fma(half_k, -F64_PI_LOWEST, middle.low));
    *quadrant = v_bits(rounded);
    const vmask64 is_huge = v_greater(a, 0x1p40);
    if (v_rare(is_huge)) {
        vu64 huge_quadrant;
        const vdd huge = reduce_huge(a, &huge_quadrant);
        r = dd_select(is_huge, dd_plus_low(huge, a * 0), r); /* infinity gives NaN */
        *quadrant = v_select(is_huge, huge_quadrant, *quadrant);
    }
    return dd_normalized(r);
}

/* sin x, or cos x. Both polynomials have the form 1 + z (c + z P(z)). Normalized. */
ISO_MATH vdd dd_sine(vf64 x, bool cosine)
{
    vu64 quadrant;
    const vdd r = reduce_angle(v_abs(x), &quadrant);
    quadrant += (uint64_t)cosine;
    const vmask64 even = v_less(quadrant & 1, 1);
    const vdd one = dd_from(v_splat_f64(1));
    const vdd z = dd_multiply(r, r);
    const vf64 of_sin = v_polynomial(z.high, sin_terms + 1, TERM_COUNT(sin_terms) - 1);
    const vf64 of_cos = v_polynomial(z.high, cos_terms + 1, TERM_COUNT(cos_terms) - 1);
    const vdd c = dd_select(even, dd_constant(sin_terms[0], lows_sin_terms[0]),
                            dd_constant(cos_terms[0], lows_cos_terms[0]));
    const vdd inner = dd_quick_add(c, dd_times(z, v_select(even, of_sin, of_cos)));
    const vdd y = dd_multiply(dd_quick_add(one, dd_multiply(z, inner)), dd_select(even, r, one));
    const vu64 sign = quadrant << 62 ^ (cosine ? v_splat_u64(0) : v_bits(x));
    return dd_times_sign(dd_normalized(y), v_float(sign));
}
