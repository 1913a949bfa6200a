/* Asks a question of a whole warp. */
#pragma once

#include "gpu/kernels/port.h"

#if defined(__CUDACC__)
DEVICE uint32_t count_ones(uint32_t bits) { return __popc(bits); }

/* A bit for each lane where the condition holds. */
DEVICE uint32_t lanes_where(bool condition) { return __ballot_sync(~0U, condition); }
#else
DEVICE uint32_t count_ones(uint32_t bits) { return __builtin_popcount(bits); }

DEVICE uint32_t lanes_where(bool condition)
{
    uint32_t lanes = (uint32_t)condition << thread_id() % 32;
    for (uint32_t mask = 1; mask < 32; mask *= 2)
        lanes |= v_bits(shuffle_xor(v_float(lanes), mask));
    return lanes;
}
#endif
