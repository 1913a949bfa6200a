#include "blas/gpu/arguments.h"
#include "gpu/kernels/port.h"

KERNEL(delay, gpu_delay_args, 1)
{
    for (uint32_t i = 0; thread_id() == 0 && i < args.naps; i++)
        nap();
}
