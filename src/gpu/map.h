/* Plans an elementwise operator on any pair of views, for kernels/map.h. */
#pragma once

#include "gpu/tiles.h"

/* An element is `words` words of `word_bytes` each, and a slot holds one word. */
iso_status iso_gpu_plan_map(gpu_map_args *args, const iso_layout *layout, int64_t word_bytes,
                            int64_t words);

static inline uint32_t gpu_map_blocks(const gpu_map_args *args)
{
    return gpu_blocks(args->tiles.count, args->turns, GPU_MAX_BLOCKS);
}
