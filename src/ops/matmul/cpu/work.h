/* How the CPU shares a product among its threads. */
#pragma once

#include "runtime/backend.h"

/* On each instruction set, the rows of a tile divide this, and its bytes across divide 128. */
enum { MATMUL_TILE_ROWS = 12 };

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

iso_status iso_cpu_matmul_workspace(const iso_stream *stream, const iso_matmul_plan *plan,
                                    size_t *bytes);
iso_status iso_cpu_matmul(iso_stream *stream, const iso_matmul_plan *plan);
