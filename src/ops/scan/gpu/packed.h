/* Cuts a cumsum into the tiles that scan_packed_nvidia.cu describes. */
#pragma once

#include "ops/scan/gpu/packed_args.h"
#include "ops/scan/plan.h"

typedef struct scan_packing {
    gpu_packed_args args;
    uint32_t width; /* the bytes of one position in a piece */
    uint32_t shared_bytes;
    size_t scratch_words;
    bool fits_addresses; /* the scratch does not depend on that */
} scan_packing;

/* Gives false if the dtypes, the shape or the strides do not suit those kernels. */
bool iso_gpu_scan_packing(scan_packing *p, const iso_scan_plan *plan);

/* Whether those kernels are faster than the general ones, as measured on an H200. */
bool iso_gpu_scan_packing_pays(const scan_packing *p, int64_t processors);
