/* Which kernels a GPU may run. The end of a .cu file's name says which level it needs. */
#pragma once

#include "gpu/launch.h"

/* Each level includes those before it. */
typedef enum gpu_level {
    GPU_PORTABLE = 1,
    GPU_MMA, /* *_mma.cu, for NVIDIA cards whose tensor cores have passed the probe */
    GPU_SM90 /* *_sm90.cu, for such a card that is sm_90 */
} gpu_level;

/* The first call for a card runs the probe, on a stream of its own. So it does not disturb a graph
 * capture. ISOBIT_GPU may name a lower level. */
iso_status iso_gpu_level(iso_device id, gpu_level *level);

gpu_level iso_gpu_level_of(const gpu_kernel *kernel);

/* Loads each kernel of a family's list that the stream's device can run. */
iso_status iso_gpu_load_all(iso_stream *stream, gpu_kernel *const *list);
