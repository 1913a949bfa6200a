/* A block passes a total to other blocks through a slot in memory. Each 32 bits of the total and a
 * "ready" flag are one 64-bit word, so no fence is needed. That matters on AMD's gfx942, where a
 * fence flushes the L2 cache. */
#pragma once

#include "gpu/kernels/sums.h"

#define READY (UINT64_C(1) << 32)

template <class Sum> DEVICE void write_slot(uint64_t *slot, Sum total)
{
    const auto words = same_bits<pack<uint32_t, sum_words<Sum>>>(total);
    UNROLL
    for (int i = 0; i < sum_words<Sum>; i++)
        atomic_write(slot + i, READY | words.v[i]);
}

/* Clears `ready` if the total is not there yet. A slot that is not `wanted` is not read. */
template <class Sum> DEVICE Sum read_slot(const uint64_t *slot, bool wanted, uint32_t &ready)
{
    pack<uint32_t, sum_words<Sum>> words;
    UNROLL
    for (int i = 0; i < sum_words<Sum>; i++) {
        const uint64_t word = wanted ? atomic_read(slot + i) : READY;
        words.v[i] = (uint32_t)word;
        ready &= (uint32_t)(word >> 32);
    }
    return same_bits<Sum>(words);
}
