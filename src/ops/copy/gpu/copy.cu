#include "gpu/kernels/map.h"

#define DEFINE(bytes)                                                                              \
    KERNEL(copy_##bytes, gpu_map_args, 6)                                                          \
    {                                                                                              \
        map_tiles(args, unsigned_of<bytes>(), [](bytes16 *, uint32_t) {});                         \
    }

DEFINE(1)
DEFINE(2)
DEFINE(4)
DEFINE(8)
