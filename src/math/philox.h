/* Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). */
#pragma once

enum { PHILOX_ROUNDS = 10 };

typedef struct philox_words {
    vword w[4];
} philox_words;

ISO_MATH philox_words philox_round(philox_words c, uint64_t key, int round)
{
    const uint32_t k0 = (uint32_t)key + (uint32_t)round * 0x9E3779B9U;
    const uint32_t k1 = (uint32_t)(key >> 32) + (uint32_t)round * 0xBB67AE85U;
    const vu64 p = v_mul_wide(c.w[0], 0xD2511F53U);
    const vu64 q = v_mul_wide(c.w[2], 0xCD9E8D57U);
    const philox_words next = {
        {v_high(q) ^ (c.w[1] ^ k0), v_low(q), v_high(p) ^ (c.w[3] ^ k1), v_low(p)}};
    return next;
}

/* Draws leave the counter's high half at 0; other uses of a key set it. */
ISO_MATH philox_words philox_counter(vu64 low, uint64_t high)
{
    const philox_words c = {
        {v_low(low), v_high(low), v_low(v_splat_u64(high)), v_high(v_splat_u64(high))}};
    return c;
}

ISO_MATH philox_words philox(philox_words c, uint64_t key)
{
    UNROLL
    for (int round = 0; round < PHILOX_ROUNDS; round++)
        c = philox_round(c, key, round);
    return c;
}

/* The key of the child that is spawned at `position`. */
ISO_MATH vu64 philox_child_key(uint64_t key, vu64 position)
{
    const philox_words r = philox(philox_counter(position, UINT64_C(1) << 63), key);
    return (vu64)r.w[1] << 32 | (r.w[0] & 0xffffffffU);
}
