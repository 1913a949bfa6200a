/* How the CPU shares a product among its threads. */
#pragma once

#include "cpu/kernels/kernel.h"
#include "ops/matmul/plan.h"

/* On each instruction set, the rows of a tile divide this, and its bytes across divide 128. */
enum { MATMUL_TILE_ROWS = 12 };

/* Across a block of a product. A run of it fills half of the smallest second-level cache that
 * comes with the instruction set. */
enum { MATMUL_BLOCK_BYTES = LANES == 16 ? 2048 : 1024 };

/* A task is a block of c, of up to `rows` by `columns`. */
typedef struct iso_cpu_matmul_work {
    const iso_matmul_plan *plan;
    int64_t rows, columns, down, across;
    int64_t workers;
    int levels; /* blocks of sums that each worker keeps; 0 if they lie in c itself */
    char *scratch;
    size_t worker_bytes; /* one run of b's columns, those blocks, and room to align them */
    _Atomic int64_t claimed;
} iso_cpu_matmul_work;

/* A worker of an iso_cpu_matmul_work, for each type of the sums. */
void PER_ISA(iso_cpu_matmul_f32)(void *context, int64_t worker);
void PER_ISA(iso_cpu_matmul_f64)(void *context, int64_t worker);
