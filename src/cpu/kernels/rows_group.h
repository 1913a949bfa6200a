/* The Rows engine takes rows in groups, whose stats have a lane for each row. A group is one tile
 * if it fits. Then it is read or converted only once, and stays in the first-level cache between
 * passes. */
#pragma once

#include "cpu/kernels/rows.h"

/* The rows in a group, where tiles lie along them. */
enum { ROW_MOST_LINES = 64 };

/* A tile that is read once, where it lies, need not fit a buffer. It is this many times as large,
 * since memory is idle between tiles. */
enum { ROW_LARGE_TILE = 4 };

typedef struct row_job {
    const iso_rows *plan;
    const cpu_row_operator *op;
    bool along, streams, halves;
    int64_t size, lanes;      /* a lane's bytes, and a vector's lanes */
    int64_t group_rows;       /* at most */
    int64_t tile_places;      /* a power of two */
    int64_t per_line, groups; /* groups along the rows' fastest axis, and in all */
    int64_t per_task, chunk;  /* groups in a task; places in a chunk of a shared group, or 0 */
    vf32 *chunk_totals;
    int64_t totals_pitch; /* from one group's chunk totals to the next's */
} row_job;

/* These three are tasks, whose context is the job. The first runs `per_task` whole groups. */
void PER_ISA(iso_cpu_run_groups)(void *context, int64_t task);

/* Has the threads share each group in turn. It is one task, for the sake of the floating-point
 * mode. */
void PER_ISA(iso_cpu_run_shared_groups)(void *context, int64_t task);

/* For an operator of one pass: writes a group's results, once each of its chunks has been run. */
void PER_ISA(iso_cpu_finish_group)(void *context, int64_t number);

/* Runs one chunk of every group, for such an operator. */
void PER_ISA(iso_cpu_run_chunk)(const row_job *j, int64_t chunk);
