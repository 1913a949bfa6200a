/* Integer sums that a block's threads add to in shared memory, in any order. */
#pragma once

#include "gpu/kernels/port.h"

/* Gives the value from before. */
DEVICE uint32_t shared_add(uint32_t *to, uint32_t value) // NOLINT(readability-non-const-parameter)
{
#if defined(__CUDACC__)
    return atomicAdd(to, value);
#else
    return __atomic_fetch_add(to, value, __ATOMIC_RELAXED);
#endif
}

/* Sums of 64 bits, in two halves: NVIDIA's 64-bit addition in shared memory is a loop. */
template <int COUNT> struct counters {
    uint32_t low[COUNT], high[COUNT];

    MEMBER void set(uint32_t i, uint64_t value)
    {
        low[i] = (uint32_t)value;
        high[i] = (uint32_t)(value >> 32);
    }

    MEMBER uint64_t get(uint32_t i) const { return (uint64_t)high[i] << 32 | low[i]; }

    MEMBER void add(uint32_t i, uint64_t value)
    {
        const auto carried = (uint32_t)((value + shared_add(low + i, (uint32_t)value)) >> 32);
        if (carried)
            shared_add(high + i, carried);
    }
};
