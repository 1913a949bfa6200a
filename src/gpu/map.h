/* Plans an elementwise operator on any pair of views, for kernels/map.h. */
#pragma once

#include "gpu/map_args.h"
#include "gpu/tiles.h"

/* An element is `words` words of `word_bytes` each, and a slot holds one word. */
iso_status iso_gpu_plan_map(gpu_map_args *args, const iso_layout *layout, int64_t word_bytes,
                            int64_t words);

static inline iso_status gpu_map_launch(iso_stream *stream, gpu_kernel *kernel, gpu_map_args *args)
{
    return iso_gpu_launch_all(stream, kernel, ceil_div(args->tiles.count, args->turns), args,
                              &args->first);
}
