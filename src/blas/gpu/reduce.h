/* Combines one value from each of a block's threads. */
#pragma once

#include "blas/gpu/arguments.h"
#include "gpu/kernels/port.h"

/* Gives the first thread the result. */
template <class T, T COMBINE(T, T)> DEVICE T reduce_block(T own)
{
    SHARED T all[GPU_THREADS];
    for (uint32_t half = GPU_THREADS / 2; half; half /= 2) {
        if (thread_id() >= half && thread_id() < 2 * half)
            all[thread_id()] = own;
        barrier();
        if (thread_id() < half)
            own = COMBINE(own, all[thread_id() + half]);
    }
    return own;
}
