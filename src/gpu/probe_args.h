/* What the kernel of probe_mma.cu takes. Shared by host and device. */
#pragma once

#include <stdint.h>

typedef struct gpu_probe_args {
    uint32_t *failed; /* set to 1 if a step is not as math/tensor_core.h defines it */
} gpu_probe_args;
