/* The kernels of one instruction set. cpu/kernels/ is compiled once for each. */
#pragma once

#include "runtime/backend.h"

typedef struct iso_cpu_kernels {
    void (*random)(const iso_random_plan *plan, iso_rng_state state);
    void (*xorwow)(const iso_xorwow_plan *plan, uint64_t position);
    /* Builds the tiles that no draw has needed yet. */
    void (*xorwow_build)(const iso_xorwow *xorwow);
    /* `scratch` has iso_cpu_scan_workspace bytes. */
    void (*scan)(const iso_scan_plan *plan, void *scratch);
    void (*pow)(const iso_pow_plan *plan);
} iso_cpu_kernels;

typedef struct iso_cpu_isa {
    const char *name;
    const iso_cpu_kernels *kernels;
} iso_cpu_isa;

/* The best instruction set, or the one that ISOBIT_CPU names. Chosen once. */
iso_status iso_cpu_choose(const iso_cpu_isa **isa);

/* Threads share a long line in chunks of this many values. */
enum { ISO_SCAN_CHUNK = 16384 };

/* A word for each chunk's total, whatever the thread count. Short lines are never shared. */
static inline size_t iso_cpu_scan_workspace(const iso_scan_plan *plan)
{
    const int64_t chunks = (plan->axis.size + ISO_SCAN_CHUNK - 1) / ISO_SCAN_CHUNK;
    return chunks < 8 ? 0 : (size_t)(chunks * plan->lines.count) * sizeof(uint64_t);
}
