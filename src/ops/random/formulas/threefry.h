/* Threefry-2x32-20 (Salmon, Moraes, Dror and Shaw, 2011). */
#pragma once

#ifndef LANES_ADD_APART
ISO_MATH vu32 v_add_apart(vu32 a, vu32 b) { return a + b; }
#endif

/* A key, a counter or a result. */
typedef struct threefry_words {
    vu32 high, low;
} threefry_words;

ISO_MATH threefry_words threefry_splat(uint64_t value)
{
    const threefry_words words = {v_splat_u32((uint32_t)(value >> 32)),
                                  v_splat_u32((uint32_t)value)};
    return words;
}

ISO_MATH threefry_words threefry(threefry_words key, threefry_words counter)
{
    const vu32 k[3] = {key.high, key.low, key.high ^ key.low ^ 0x1BD11BDAU};
    const uint32_t rotations[2][4] = {{17, 29, 16, 24}, {13, 15, 26, 6}};
    threefry_words x = {counter.high + k[0], counter.low + k[1]};
    UNROLL
    for (uint32_t group = 1; group <= 5; group++) {
        UNROLL
        for (int round = 0; round < 4; round++) {
            const uint32_t bits = rotations[group % 2][round];
            x.high += x.low;
            x.low = (x.low << bits | x.low >> (32 - bits)) ^ x.high;
        }
        x.high = v_add_apart(x.high, k[group % 3]);
        x.low += k[(group + 1) % 3] + group;
    }
    return x;
}
