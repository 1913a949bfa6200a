/* The kernels of one instruction set. cpu/kernels/ is compiled once for each. */
#pragma once

#include "runtime/backend.h"

typedef struct iso_cpu_kernels {
    void (*random)(const iso_random_plan *plan, iso_rng_state state);
    void (*xorwow)(const iso_xorwow_plan *plan, uint64_t position);
    /* Builds the tiles that no draw has needed yet. */
    void (*xorwow_build)(const iso_xorwow *xorwow);
    void (*torch_cuda)(const iso_torch_cuda_plan *plan, iso_rng_state state);
    /* The one task of an iso_twister_plan. */
    void (*twister)(void *plan, int64_t task);
    /* By the type of the sums. `scratch` has iso_cpu_scan_workspace bytes. */
    void (*scan[ISO_F64 + 1])(const iso_scan_plan *plan, void *scratch);
    void (*pow)(const iso_pow_plan *plan);
    /* A worker of an iso_cpu_matmul_work, for float32 sums and for float64. */
    void (*matmul[2])(void *work, int64_t worker);
    int64_t matmul_block_bytes;
    /* The one task of an iso_extreme_plan. */
    void (*extreme)(void *plan, int64_t task);
} iso_cpu_kernels;

typedef struct iso_cpu_isa {
    const char *name;
    const iso_cpu_kernels *kernels;
} iso_cpu_isa;

/* The best instruction set, or the one that ISOBIT_CPU names. Chosen once. */
iso_status iso_cpu_choose(const iso_cpu_isa **isa);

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
