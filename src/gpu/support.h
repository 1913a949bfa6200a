/* Which cards can run the kernels that this build carries. */
#pragma once

#include "gpu/device.h"

/* If not, `why` names the card, the cause and the remedy. It loads no kernel to find out. */
bool iso_gpu_is_supported(const gpu_device *device, char why[GPU_REASON_BYTES]);
