/* Cuts a cumsum into the tiles and chains that scan.cu or scan_wide.cu describes. */
#pragma once

#include "gpu/tiles.h"
#include "ops/scan/gpu/arguments.h"
#include "ops/scan/plan.h"

enum { SCAN_TICKET_WORDS = 16 }; /* the counter has a cache line to itself */

enum { SCAN_SECTOR_BYTES = 32 }; /* the least that a card writes to memory */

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

/* Lays out chains of `along` tiles, and gives the nodes of them all. No tile reads the last node of
 * a level, so a kernel that does not write it may drop it. */
size_t iso_gpu_scan_levels(gpu_scan_chains *chains, uint32_t along, bool has_columns,
                           bool drops_last);
