/* What the Rows engine's kernels take. gpu/kernels/rows.h describes them. */
#pragma once

#include "gpu/geometry.h"
#include "runtime/rows.h"

/* A thread holds a run of a row: this many values of each input. */
#define GPU_ROW_RUN(size, inputs) (128 / (size) / (inputs))

enum {
    GPU_ROW_PARTIALS = 8,      /* that a thread takes, where they are added up */
    GPU_ROW_TICKET_WORDS = 16, /* the counter has a cache line to itself */
    GPU_ROW_MOST_TOGETHER = 32 /* blocks that may wait for each other */
};

typedef enum gpu_row_access {
    GPU_ROW_VECTORS,  /* a warp moves its runs together, in aligned groups of values */
    GPU_ROW_ELEMENTS, /* likewise, a value at a time */
    GPU_ROW_OWN       /* each thread moves its own */
} gpu_row_access;

/* Totals in scratch memory, as pack<Sum, ROW_TOTALS>, for each row and segment. */
typedef struct gpu_partials {
    char *data;
    int64_t row_step, segment_step;
} gpu_partials;

typedef struct gpu_rows_args {
    iso_rows plan;
    gpu_row_access accesses[ISO_MAX_OPERANDS];
    uint32_t sizes[ISO_MAX_OPERANDS]; /* in bytes */
    int64_t first;                    /* the number of this launch's first block */

    /* A team shares one segment of a row. Its members differ in `team_bits` bits of their threads'
     * numbers, from `team_shift` up. */
    uint32_t team_bits, team_shift;
    int64_t length; /* of a row: in values, or in partials if `in` has them */
    int64_t segments, row_groups;

    /* Where blocks wait for each other: a counter, and then a slot for each total. */
    uint64_t *ticket;

    /* Otherwise, with several segments, a launch makes the totals of one pass. */
    int32_t pass;
    gpu_partials in, out;
    char *known; /* the finished totals, by pass and row */
} gpu_rows_args;
