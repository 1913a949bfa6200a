/* What the Rows engine's kernels take. gpu/kernels/rows.h describes them. */
#pragma once

#include "gpu/geometry.h"
#include "runtime/rows.h"

/* A thread holds a run of a row: this many values of each input. */
#define GPU_ROW_RUN(size, inputs) (128 / (size) / (inputs))

enum { GPU_ROW_PARTIALS = 8 }; /* that a thread takes, where they are added up */

/* The quick ways need lanes of 32 bits, and values of 16 or 32. */
typedef enum gpu_row_access {
    GPU_ROW_VECTORS,  /* a warp moves its runs together, in aligned groups of values */
    GPU_ROW_ELEMENTS, /* likewise, a value at a time, if they are linear */
    GPU_ROW_COLUMNS,  /* each thread loads its own run, straight into registers */
    GPU_ROW_GATHER,   /* the only one for a row with several axes; its operator does not map */
    GPU_ROW_ANY
} gpu_row_access;

typedef struct gpu_row_operand {
    int64_t pitch, step; /* in bytes: to the next row, and to the next value of a row */
    uint32_t size;
    gpu_row_access access;
    uint32_t is_linear;  /* a warp's values follow each other in memory, even from row to row */
    uint32_t slow_width; /* the values in each move of the slow way; 0 if it has nothing to move */
} gpu_row_operand;

/* A number below 2^31 is divided by an axis's size as number * factor >> shift. */
typedef struct gpu_row_divisor {
    uint32_t factor, shift;
} gpu_row_divisor;

/* Totals in scratch memory, as pack<Sum, ROW_TOTALS>, for each row and segment. */
typedef struct gpu_partials {
    char *data;
    int64_t row_step, segment_step;
} gpu_partials;

typedef struct gpu_rows_args {
    iso_rows plan;
    gpu_row_operand operands[ISO_MAX_OPERANDS];
    uint32_t weights_like_y; /* all weights are absent, or in vectors of y's dtype */
    int64_t first;           /* the number of this launch's first block */

    /* A team shares one segment of a row. Its members differ in `team_bits` bits of their threads'
     * numbers, from `team_shift` up. */
    uint32_t team_bits, team_shift;
    uint32_t members; /* 2^team_bits - 1 */
    uint32_t segments;
    /* A block takes a group of rows that follow each other along their fastest axis, a line. */
    uint32_t groups, line_groups;
    /* A block's rows and its length along them, and those of the last block. The length counts
     * values, or partials if `in` has them. */
    uint32_t block_rows, block_length;
    int32_t last_rows, last_length;

    /* Each block prefetches its share of these parts of the inputs. */
    const char *ahead[2];
    uint64_t ahead_bytes;
    uint32_t block_bytes;

    /* With several segments, a launch makes the totals of one pass. */
    int32_t pass;
    gpu_partials in, out;
    char *known; /* the finished totals, by pass and row */

    gpu_row_divisor divisors[ISO_MAX_DIMS]; /* for GPU_ROW_GATHER */
} gpu_rows_args;
