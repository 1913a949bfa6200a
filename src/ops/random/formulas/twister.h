/* MT19937 (Matsumoto and Nishimura, 1998), as one endless row of words. */
#pragma once

#include "ops/random/torch_plan.h"

/* A word follows from the two that lie TWISTER_WORDS and one less before it, and from this one. */
enum { TWISTER_REACH = 227 };

ISO_MATH void twister_seed(uint32_t *words, uint32_t seed)
{
    NO_UNROLL
    for (uint32_t i = 0; i < TWISTER_WORDS; i++) {
        words[i] = seed;
        seed = 1812433253U * (seed ^ seed >> 30) + i + 1;
    }
}

ISO_MATH vu32 twister_next(vu32 oldest, vu32 second, vu32 near)
{
    const vu32 y = (oldest & 0x80000000U) | (second & 0x7fffffffU);
    return near ^ y >> 1 ^ ((0 - (y & 1)) & 0x9908b0dfU);
}

ISO_MATH vu32 twister_output(vu32 y)
{
    y ^= y >> 11;
    y ^= y << 7 & 0x9d2c5680U;
    y ^= y << 15 & 0xefc60000U;
    return y ^ y >> 18;
}
