/* Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). */
#pragma once

enum { PHILOX_ROUNDS = 10 };

#define PHILOX_LOW_STEP 0x9E3779B9U
#define PHILOX_HIGH_STEP 0xBB67AE85U

typedef struct philox_words {
    vword w[4];
} philox_words;

ISO_MATH philox_words philox_round(philox_words c, uint64_t key, int round)
{
    const uint32_t k0 = (uint32_t)key + (uint32_t)round * PHILOX_LOW_STEP;
    const uint32_t k1 = (uint32_t)(key >> 32) + (uint32_t)round * PHILOX_HIGH_STEP;
    const vu64 p = v_mul_wide(c.w[0], 0xD2511F53U);
    const vu64 q = v_mul_wide(c.w[2], 0xCD9E8D57U);
    const philox_words next = {
        {v_high(q) ^ (c.w[1] ^ k0), v_low(q), v_high(p) ^ (c.w[3] ^ k1), v_low(p)}};
    return next;
}

/* The same, for lanes that have keys of their own. The caller steps the key. */
ISO_MATH philox_words philox_round_of(philox_words c, vword k0, vword k1)
{
    c = philox_round(c, 0, 0);
    c.w[0] ^= k0;
    c.w[2] ^= k1;
    return c;
}

ISO_MATH philox_words philox(philox_words c, uint64_t key)
{
    UNROLL
    for (int round = 0; round < PHILOX_ROUNDS; round++)
        c = philox_round(c, key, round);
    return c;
}

ISO_MATH philox_words philox_counter(vu64 low, vu64 high)
{
    const philox_words c = {{v_low(low), v_high(low), v_low(high), v_high(high)}};
    return c;
}

/* The low (0) or high (1) 64 bits of a counter or a block. */
ISO_MATH vu64 philox_half(philox_words c, int half)
{
    return v_wide(c.w[half ? 2 : 0], c.w[half ? 3 : 1]);
}

/* As four values of 32 bits. */
ISO_MATH vblock philox_block(philox_words c)
{
    return v_block_of_words(c.w[0], c.w[1], c.w[2], c.w[3]);
}

/* Modulo 2^128. */
ISO_MATH philox_words philox_add(philox_words c, vu64 blocks)
{
    const vu64 low = philox_half(c, 0);
    const vu64 sum = low + blocks;
    const vu64 carry = ((low & blocks) | ((low | blocks) & ~sum)) >> 63;
    return philox_counter(sum, philox_half(c, 1) + carry);
}
