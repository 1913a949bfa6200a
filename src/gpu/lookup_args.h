/* What the kernels in kernels/lookup_sm90.cu take. */
#pragma once

#include <stdint.h>

enum { GPU_LOOKUP_THREADS = 1024, GPU_LOOKUP_VALUES = 1 << 16 };

/* The nth warps of all blocks take their work from counter n. Each has a cache line to itself. */
typedef struct gpu_lookup_table {
    uint16_t results[GPU_LOOKUP_VALUES];
    uint32_t counters[GPU_LOOKUP_THREADS / 32][32];
} gpu_lookup_table;

/* y is aligned to 16 bytes, and has no gaps. With one row, x has no gaps either, and the seven
 * values before it can be read. With more, x is transposed, and all its vectors are aligned. */
typedef struct gpu_lookup_args {
    gpu_lookup_table *table;
    uint16_t *y;
    const uint16_t *x;
    int64_t rows, columns;
    int64_t x_stride; /* from one column to the next */
    uint32_t blocks;
} gpu_lookup_args;
