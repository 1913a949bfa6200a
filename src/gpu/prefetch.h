/* How far ahead a kernel asks the L2 cache for its inputs, to keep memory busy while it computes.
 */
#pragma once

#include "gpu/device.h"
#include "runtime/sizes.h"

/* For each multiprocessor: about two microseconds of reading. */
enum { GPU_PREFETCH_BYTES = 32 << 10 };

/* That much for each multiprocessor, but no more than an eighth of the cache, which also holds the
 * work in hand and its results. */
static inline int64_t gpu_prefetch_distance(const gpu_device *device, int64_t each)
{
    return min_i64(device->processors * each, device->cache_bytes / 8);
}
