/* What the kernels of matmul.cu take. Shared by host and device. */
#pragma once

#include "gpu/geometry.h"
#include "ops/matmul/plan.h"

/* A tile is square, for float32 sums, or else thin and GPU_THREADS wide. */
enum { GPU_SQUARE_ROWS = 128, GPU_SQUARE_BYTES = 512, GPU_THIN_ROWS = 8 };

typedef struct gpu_matmul_args {
    iso_matmul_plan plan;
    void *sums;    /* dense, by part, matrix, row and column; if null, they go to c */
    int64_t first; /* the number of this launch's first block */
    uint32_t tiles_down, tiles_across;
    uint32_t parts, part_runs; /* 1 or MATMUL_PANEL_RUNS in each */
    uint32_t blocks;           /* that gather */
} gpu_matmul_args;
