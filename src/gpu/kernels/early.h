/* On sm_90, a kernel may be launched `early`: it then starts before the stream's last kernel ends.
 *
 * These functions do nothing unless the file is compiled for sm_90 in a pass of its own, as
 * cmake/gpu_kernels.cmake lists. launch.c starts no other kernel early. */
#pragma once

#include "gpu/kernels/port.h"

/* Every thread of such a kernel calls this before it reads or writes global memory. */
DEVICE void wait_for_earlier_kernels()
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" : : : "memory");
#endif
}

/* The next kernel may start, if it is launched early. */
DEVICE void release_later_kernels()
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/* Both. In the other order, a whole chain of small kernels would start at once, which is slower. */
DEVICE void follow_earlier_kernels()
{
    wait_for_earlier_kernels();
    release_later_kernels();
}
