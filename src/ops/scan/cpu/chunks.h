/* How the CPU's threads share a cumsum. */
#pragma once

#include "cpu/isa.h"
#include "ops/scan/plan.h"

/* Threads share a long line in chunks of this many values. */
enum { ISO_SCAN_CHUNK = 16384 };

/* Whether vectors go across neighbouring lines, rather than along each. */
static inline bool iso_cpu_scans_columns(const iso_scan_plan *plan)
{
    return plan->lines.dims[0].y == 1 && plan->lines.dims[0].size > 1;
}

/* Threads then share the lines in chunks of this many rows, a power of two. */
static inline int64_t iso_cpu_scan_chunk_rows(const iso_scan_plan *plan)
{
    int64_t rows = 512;
    while (plan->lines.dims[0].size < 2 * (int64_t)ISO_SCAN_CHUNK / rows)
        rows *= 2;
    return rows;
}

/* A total and a flag for each chunk, whatever the thread count. Short lines are never shared. */
static inline size_t iso_cpu_scan_workspace(const iso_scan_plan *plan)
{
    const bool columns = iso_cpu_scans_columns(plan);
    const int64_t chunk = columns ? iso_cpu_scan_chunk_rows(plan) : ISO_SCAN_CHUNK;
    const int64_t chunks = (plan->axis.size + chunk - 1) / chunk;
    const size_t total = iso_dtype_size(plan->sum);
    return chunks < 8 ? 0
                      : (size_t)(chunks * plan->lines.count) * (columns ? total + 1 : 2 * total);
}

/* One for each type of the sums. `scratch` has iso_cpu_scan_workspace bytes. */
void PER_ISA(iso_cpu_scan_f32)(const iso_scan_plan *plan, void *scratch);
void PER_ISA(iso_cpu_scan_f64)(const iso_scan_plan *plan, void *scratch);
void PER_ISA(iso_cpu_scan_u32)(const iso_scan_plan *plan, void *scratch);
void PER_ISA(iso_cpu_scan_u64)(const iso_scan_plan *plan, void *scratch);
