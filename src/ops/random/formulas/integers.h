/* From a block of random words to integers in a range. */
#pragma once

#include "ops/random/formulas/philox.h"
#include "ops/random/plan.h"

/* The high and low halves of a product for each value of a block. */
typedef struct products {
    vblock high, low;
} products;

typedef struct wide_products {
    vu64 high[2], low[2];
} wide_products;

ISO_MATH products multiply_words(philox_words r, uint32_t factor)
{
    vu64 p[4];
    UNROLL
    for (int i = 0; i < 4; i++)
        p[i] = v_mul_wide(r.w[i], factor);
    const products result = {
        v_block_of_words(v_high(p[0]), v_high(p[1]), v_high(p[2]), v_high(p[3])),
        v_block_of_words(v_low(p[0]), v_low(p[1]), v_low(p[2]), v_low(p[3]))};
    return result;
}

/* Gives the high half of (low + 2^32 high) * factor. If `is_short`, the factor is below 2^32. */
ISO_MATH vu64 multiply_wide(vword low, vword high, uint64_t factor, bool is_short, vu64 *rest)
{
    const vu64 bottom = v_mul_wide(low, (uint32_t)factor);
    vu64 middle = v_mul_wide(high, (uint32_t)factor) + (bottom >> 32);
    vu64 top = middle >> 32;
    if (!is_short) {
        middle = v_mul_wide(low, (uint32_t)(factor >> 32)) + (middle & 0xffffffffU);
        top += v_mul_wide(high, (uint32_t)(factor >> 32)) + (middle >> 32);
    }
    *rest = v_wide(v_low(bottom), v_low(middle));
    return top;
}

/* philox multiplies by the span and keeps the high half, unless the low half is below the limit
 * (Lemire's method). These two make one try, with `low` already added to the high halves. */
ISO_MATH products try_u32(const iso_range *range, philox_words words)
{
    products p = multiply_words(words, (uint32_t)range->span);
    UNROLL
    for (int i = 0; i < BLOCK_VECTORS; i++)
        p.high.v[i] += (uint32_t)range->low;
    return p;
}

ISO_MATH wide_products try_u64(const iso_range *range, bool is_short, philox_words words)
{
    wide_products p;
    UNROLL
    for (size_t i = 0; i < 2; i++)
        p.high[i] = range->low + multiply_wide(words.w[2 * i], words.w[2 * i + 1], range->span,
                                               is_short, p.low + i);
    return p;
}

/* Retry k of a value takes the same words of the block whose counter has k as its high half. */
ISO_MATH philox_words retry(philox_words counter, uint64_t key, uint32_t k)
{
    return philox(philox_counter(philox_half(counter, 0), v_splat_u64(k)), key);
}

ISO_MATH vblock integers_u32(const iso_range *range, uint64_t key, philox_words counter,
                             philox_words words)
{
    const vu32 limit = v_splat_u32((uint32_t)range->limit);
    products p = try_u32(range, words);
    for (uint32_t k = 1;; k++) {
        vu32 least = p.low.v[0];
        UNROLL
        for (int i = 1; i < BLOCK_VECTORS; i++)
            least = v_min_u32(least, p.low.v[i]);
        if (!v_rare(v_less(least, limit)))
            return p.high;
        const products next = try_u32(range, retry(counter, key, k));
        UNROLL
        for (int i = 0; i < BLOCK_VECTORS; i++) {
            const vmask rejected = v_less(p.low.v[i], limit);
            p.high.v[i] = v_select(rejected, next.high.v[i], p.high.v[i]);
            p.low.v[i] = v_select(rejected, next.low.v[i], p.low.v[i]);
        }
    }
}

ISO_MATH vblock integers_u64(const iso_range *range, bool is_short, uint64_t key,
                             philox_words counter, philox_words words)
{
    const vu64 limit = v_splat_u64(range->limit);
    wide_products p = try_u64(range, is_short, words);
    for (uint32_t k = 1; v_rare(v_less(p.low[0], limit) | v_less(p.low[1], limit)); k++) {
        const wide_products next = try_u64(range, is_short, retry(counter, key, k));
        UNROLL
        for (int i = 0; i < 2; i++) {
            const vmask64 rejected = v_less(p.low[i], limit);
            p.high[i] = v_select(rejected, next.high[i], p.high[i]);
            p.low[i] = v_select(rejected, next.low[i], p.low[i]);
        }
    }
    return v_block_of_wide(p.high[0], p.high[1]);
}

/* Cuts values of 32 bits to `bytes`. Shorter ones come in pairs, in the first half of the vectors.
 */
ISO_MATH vblock block_narrowed(int bytes, vblock b)
{
    const uint32_t kept = bytes == 1 ? 0xff : 0xffff;
    UNROLL
    for (int i = 0; bytes < 4 && i < BLOCK_VECTORS; i += 2)
        b.v[i / 2] = (b.v[i] & kept) | (b.v[i + 1] & kept) << 8 * bytes;
    return b;
}

/* The libraries take remainders. The quotient that the inverse gives is at most 1 too small. A span
 * and inverse of 0 leave x as it is. */
ISO_MATH vu32 remainder_u32(const iso_range *range, vu32 x)
{
    const uint32_t span = (uint32_t)range->span;
    const vu32 rest = x - v_mul_high(x, (uint32_t)range->inverse) * span;
    return v_min_u32(rest, rest - span);
}

ISO_MATH vu64 remainder_u64(const iso_range *range, vu64 x)
{
    vu64 unused;
    const vu64 rest =
        x - multiply_wide(v_low(x), v_high(x), range->inverse, false, &unused) * range->span;
    return v_select(v_less(rest, range->span), rest, rest - range->span);
}

/* In these two, a block is `wide` if it holds two values of 64 bits. */
ISO_MATH vblock block_remainders(bool wide, const iso_range *range, vblock b)
{
    if (wide)
        return v_block_of_wide(remainder_u64(range, v_block_wide(b, 0)),
                               remainder_u64(range, v_block_wide(b, 1)));
    UNROLL
    for (int i = 0; i < BLOCK_VECTORS; i++)
        b.v[i] = remainder_u32(range, b.v[i]);
    return b;
}

ISO_MATH vblock block_plus(bool wide, vblock b, uint64_t addend)
{
    if (wide)
        return v_block_of_wide(v_block_wide(b, 0) + addend, v_block_wide(b, 1) + addend);
    UNROLL
    for (int i = 0; i < BLOCK_VECTORS; i++)
        b.v[i] += (uint32_t)addend;
    return b;
}
