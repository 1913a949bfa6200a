/* From a block of random words to a mask. The values come as pairs of bytes, in the first half of
 * the vectors.
 *
 * A value is 1 if a uniform fraction is below p. The fraction's digits in base 2^32 are the value's
 * word and then its retries. A retry is needed only while the digits tie with p's. */
#pragma once

#include "ops/random/formulas/philox.h"
#include "ops/random/plan.h"

/* Right for each word that is not p's first digit. */
ISO_MATH vblock bernoulli_untied(uint32_t digit, vblock b)
{
    UNROLL
    for (int i = 0; i < BLOCK_VECTORS; i += 2)
        b.v[i / 2] = v_select(v_less(b.v[i], digit), v_splat_u32(1), 0) |
                     v_select(v_less(b.v[i + 1], digit), v_splat_u32(256), 0);
    return b;
}

ISO_MATH vmask bernoulli_ties(uint32_t digit, vblock b)
{
    vmask ties = v_equal(b.v[0], digit);
    UNROLL
    for (int i = 1; i < BLOCK_VECTORS; i++)
        ties |= v_equal(b.v[i], digit);
    return ties;
}

/* Right for all. Retry 0 is the block itself. */
ISO_MATH_COLD vblock bernoulli_tied(iso_probability p, uint64_t key, vu64 position)
{
    vblock below;
    vblock tied;
    UNROLL
    for (int i = 0; i < BLOCK_VECTORS; i++) {
        below.v[i] = v_splat_u32(0);
        tied.v[i] = v_splat_u32(1);
    }
    NO_UNROLL
    for (uint32_t k = 0; v_rare(bernoulli_ties(1, tied)); k++, p = iso_probability_of(p.rest)) {
        const vblock b = philox_block(philox(philox_counter(position, v_splat_u64(k)), key));
        UNROLL
        for (int i = 0; i < BLOCK_VECTORS; i++) {
            below.v[i] |= v_select(v_less(b.v[i], p.digit), tied.v[i], 0);
            tied.v[i] = v_select(v_equal(b.v[i], p.digit), tied.v[i], 0);
        }
    }
    UNROLL
    for (int i = 0; i < BLOCK_VECTORS; i += 2)
        below.v[i / 2] = below.v[i] | below.v[i + 1] << 8;
    return below;
}

ISO_MATH vblock bernoulli(iso_probability p, uint64_t key, philox_words counter, vblock b)
{
    if (v_rare(bernoulli_ties(p.digit, b)))
        return bernoulli_tied(p, key, philox_half(counter, 0));
    return bernoulli_untied(p.digit, b);
}
