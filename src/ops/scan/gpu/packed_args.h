/* What the kernels of scan_packed_nvidia.cu take. Shared by host and device. */
#pragma once

#include "ops/scan/gpu/arguments.h"

enum {
    SCAN_PIECE_BYTES = 128, /* that a thread has in registers at a time */
    SCAN_VECTOR_BYTES = 16,
    SCAN_PACKED_RESIDENT = 3, /* blocks of GPU_THREADS that a multiprocessor has registers for */
    SCAN_PACKED_HEAD_BYTES = 256, /* of shared memory, before the runs */
    SCAN_PACKED_SHARED_BYTES = 99 << 10
};

/* Steps in bytes, from one tile or segment to the next. */
typedef struct gpu_packed_operand {
    char *data;
    int64_t outer, along;
    int32_t segment;
} gpu_packed_operand;

typedef struct gpu_packed_args {
    gpu_packed_operand y, x;
    gpu_scan_chains chains;
    uint64_t *ticket; /* if null, a block takes every `blocks`-th tile */
    uint32_t tiles, blocks, threads;
    uint32_t lead; /* prefetching runs this many tiles ahead */
    iso_dtype dtype;
    uint32_t exclusive;
    uint32_t mirrored; /* a segment's positions run downwards from its end */
    uint32_t shifts;   /* a tile may begin within a vector */
    uint32_t defers; /* 1 if a block has two buffers, and scans a tile after it fetches the next */

    int64_t length;         /* of the axis */
    int64_t outer;          /* the size of the dimension outside the axis */
    int64_t row_bytes;      /* of all columns at one position */
    uint32_t strips;        /* tiles across the columns; if above 1, a segment is a row of one */
    uint32_t outer_bits;    /* a tile covers 2^this of the outer dimension */
    uint32_t axis_bits;     /* and 2^this positions */
    uint32_t run_bits;      /* which are 2^this runs, or part of one */
    uint32_t columns;       /* of a tile */
    uint32_t runs, pieces;  /* in a tile, and in a run */
    uint32_t turns;         /* the most pieces that a thread takes of a tile */
    uint32_t group_bits;    /* a tile has 2^this groups of 8 runs, or part of one */
    uint32_t segment_bytes; /* with what lies past the tensor's edge */
    uint32_t span;          /* the bytes of the whole runs that a block moves in one step */
    uint32_t per_segment, per_run, per_piece, per_column; /* 2^32 / their bytes or count */

    /* In bytes of shared memory. */
    uint32_t padding; /* after each run */
    uint32_t span_pitch, buffer_bytes;
    uint32_t nodes, node_pitch;      /* the first run's nodes, and from run to run */
    uint32_t carries, carries_pitch; /* the first column's carries, and from column to column */
} gpu_packed_args;
