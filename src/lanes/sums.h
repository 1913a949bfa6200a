/* Three levels of v_pair_sums at once: each lane gets the sum of eight neighbouring values of eight
 * vectors. A set that has a quick way defines LANES_EIGHT_SUMS. */
#pragma once

#include "lanes/simd.h"

#if defined(ISA_avx2)
#define LANES_EIGHT_SUMS

ISO_MATH vf32 v_pair_sums_in_halves(vf32 a, vf32 b)
{
    return (vf32)_mm256_shuffle_ps(a, b, 0x88) + (vf32)_mm256_shuffle_ps(a, b, 0xdd);
}

/* A move between the halves of a vector is slow, and this needs only one. */
ISO_MATH vf32 v_eight_sums(const vf32 *v)
{
    const vf32 a =
        v_pair_sums_in_halves(v_pair_sums_in_halves(v[0], v[1]), v_pair_sums_in_halves(v[2], v[3]));
    const vf32 b =
        v_pair_sums_in_halves(v_pair_sums_in_halves(v[4], v[5]), v_pair_sums_in_halves(v[6], v[7]));
    return (vf32)_mm256_blend_ps(a, b, 0xf0) + (vf32)_mm256_permute2f128_ps(a, b, 0x21);
}
#endif
