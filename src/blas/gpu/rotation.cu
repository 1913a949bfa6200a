#include "gpu/kernels/port.h"

#include "blas/rotation_formulas.h"

KERNEL(rotation, blas_rotation_args, 1)
{
    if (thread_id() == 0)
        construct_rotation(&args);
}
