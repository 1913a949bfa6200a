/* What the Rows engine's dense kernels take. gpu/kernels/dense_rows.h, dense_short.h,
 * dense_held.h and dense_columns.h describe them. It is small, because a short launch waits for
 * each cache line of it. */
#pragma once

#include "runtime/rows.h"

/* A thread adds up batches of this many values of a column. */
#define GPU_DENSE_BATCH(inputs, maps, extra) ((inputs) > 1 || (maps) || (extra) ? 4 : 8)

/* Its columns are this far apart if they are not aligned. They then move a value at a time, and
 * stores need neighbouring values in neighbouring lanes. */
#define GPU_DENSE_APART(maps) ((maps) ? 32 : 1)

enum {
    GPU_DENSE_RUN = 32,                   /* values of a row that a thread adds up */
    GPU_DENSE_PIECE = 32 * GPU_DENSE_RUN, /* and those of a warp */
    GPU_DENSE_CHUNK = 256,                /* that a warp maps at once */
    GPU_DENSE_LINE = 144, /* bytes of shared memory for 128, which spreads runs over the banks */
    GPU_DENSE_SHARED_BYTES = 74 << 10, /* three such blocks fit a multiprocessor of sm_90 */
    GPU_DENSE_CLUSTER = 16,            /* the most blocks in one */
    GPU_DENSE_TICKET_WORDS = 16,       /* the counter has a cache line to itself */

    GPU_DENSE_SHORT_RUN = 8, /* values of a short row that a thread holds */

    GPU_DENSE_LEVELS = 4 /* a thread takes up to 2^this batches of a column */
};

/* The staged kernel has the first two, and the direct kernel has the others. */
typedef enum gpu_dense_walk {
    GPU_DENSE_ROWS,
    GPU_DENSE_SHORT_ROWS,
    GPU_DENSE_HELD_HALVES,    /* for operators with several passes */
    GPU_DENSE_SHIFTED_HALVES, /* for those that map, without weights */
    GPU_DENSE_HELD_FLOATS,    /* for those with weights and one input */
    GPU_DENSE_DOWN_COLUMNS    /* for those without weights */
} gpu_dense_walk;

/* How the blocks that share a row combine their totals. */
typedef enum gpu_dense_sharing {
    GPU_DENSE_ALONE,
    GPU_DENSE_IN_CLUSTER,
    GPU_DENSE_IN_SCRATCH, /* which has a counter for tickets, and then a slot for each total */
    GPU_DENSE_BY_PASS     /* a launch makes one pass, and leaves partials in the scratch */
} gpu_dense_sharing;

typedef struct gpu_dense_operand {
    char *data;          /* null if it is absent */
    int64_t pitch;       /* bytes to the next row; in columns, to the next place if it has those */
    iso_dtype dtype;     /* a 16-bit float, or one of 4 bytes; an index in y may have 8 */
    uint32_t size;       /* 0 if it is absent */
    uint32_t is_aligned; /* it moves in vectors of 16 bytes, or of four columns */
} gpu_dense_operand;

typedef struct gpu_dense_args {
    gpu_dense_walk walk;
    gpu_dense_sharing sharing;
    uint32_t first;  /* the number of this launch's first block */
    uint32_t blocks; /* of all launches */
    uint32_t stride; /* unless it is 0, a block goes on to the work of the one so much later */
    uint32_t rows;
    uint32_t block_rows;  /* one, if a row takes several warps */
    uint32_t team_bits;   /* 2^this lanes share a row, or lie across the columns */
    uint32_t warps;       /* that share a segment of a row */
    uint32_t span;        /* of a segment, that each of those takes; or its short rows */
    uint32_t segments;    /* in a row */
    uint32_t last_length; /* of the last segment */
    uint32_t row_length;  /* if the row is held */
    uint32_t input_bytes; /* of shared memory, for each warp and input */

    /* Each row below `ahead_rows` prefetches the values that lie `ahead_bytes` after its own. */
    uint32_t ahead_rows;
    int64_t ahead_bytes;

    uint32_t parameters[ROW_PARAMETERS];
    gpu_dense_operand operands[ISO_MAX_OPERANDS];

    char *scratch;
    char *known; /* these two are as in gpu_rows_args */
    int32_t pass;

    /* Columns follow each other in lines. Each line is cut into groups. */
    uint32_t line_length, line_groups, groups;
    int64_t line_pitches[ISO_MAX_OPERANDS];
} gpu_dense_args;
