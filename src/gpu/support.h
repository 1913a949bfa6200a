/* Which cards can run the kernels that this build carries. */
#pragma once

#include "gpu/device.h"

/* If not, `why` names the card, the cause and the remedy. It loads no kernel to find out. */
bool iso_gpu_is_supported(const gpu_device *device, char why[GPU_REASON_BYTES]);

/* For an NVIDIA card: 90 for sm_90. */
int iso_gpu_sm(const gpu_device *device);

/* Whether it is an sm_90 card, and this build has the kernels that run on no other. */
bool iso_gpu_has_sm90(const gpu_device *device);
