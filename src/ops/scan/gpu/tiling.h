/* Cuts a cumsum into the tiles and chains that scan.cu or scan_wide.cu describes. */
#pragma once

#include "gpu/tiles.h"
#include "ops/scan/gpu/arguments.h"
#include "ops/scan/plan.h"

enum { SCAN_TICKET_WORDS = 16 }; /* the counter has a cache line to itself */

typedef struct scan_tiling {
    gpu_scan_args args;
    gpu_slot_bits slot;
    uint32_t quad_bits;  /* 2^quad_bits sums take 16 bytes */
    bool converts;       /* x is narrower than the sums */
    bool wide;           /* the tiles are scan_wide.cu's, and `slot` has only the bits of runs */
    uint32_t iterations; /* of all blocks together */
    size_t scratch_words;
} scan_tiling;

/* The tiles are wide if that is wanted, and fits. Fails if they are too many. */
iso_status iso_gpu_scan_tiling(scan_tiling *t, const iso_scan_plan *plan, bool wants_wide);
