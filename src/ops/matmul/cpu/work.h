/* How the CPU shares a product among its threads. */
#pragma once

#include "cpu/kernels/kernel.h"
#include "ops/matmul/plan.h"

enum {
    /* On each instruction set, the rows of a tile divide this, and its bytes across divide 128. */
    MATMUL_TILE_ROWS = 12,

    /* Across a block that is packed. A run of it fills half of the smallest second-level cache that
     * comes with the instruction set. */
    MATMUL_BLOCK_BYTES = LANES == 16 ? 2048 : 1024,

    /* A block of so few rows reads b where it lies, and packs this much of each row of a. */
    MATMUL_FEW_ROWS = 16,
    MATMUL_FEW_ROWS_DEPTH = 16 * MATMUL_RUN,

    /* Small matrices go side by side, one in each lane. They have up to so many elements. Their
     * factors are read this deep at a time, into up to so many vectors. */
    MATMUL_SMALL_ELEMENTS = 64,
    MATMUL_SMALL_DEPTH = 32,
    MATMUL_SMALL_VECTORS = 1024,

    /* In the tensor-core order: the columns of a block, the steps of b that are packed at a time,
     * and the steps of a, over all its rows. */
    MATMUL_STEP_COLUMNS = 256,
    MATMUL_B_STEPS = 8,
    MATMUL_A_STEPS = 2048
};

/* A task is a block of c, of up to `rows` by `columns`. */
typedef struct iso_cpu_matmul_work {
    _Atomic int64_t claimed;  /* after each worker's first claim */
    _Atomic uint64_t started; /* a bit for each worker */
    char gap[64];             /* keeps what follows out of their cache line */
    iso_matmul_plan plan;

    /* If `small`, a block has a row for each element of a matrix, and a column for each matrix
     * along one axis, which has left the plan's batch. */
    bool small;
    iso_dim axis; /* of the columns, with the batch's operands */
    int64_t rows, columns, down, across;
    int64_t panels; /* of each part */
    int64_t tasks, workers;
    int64_t grain; /* tasks that are claimed at once */
    int levels;    /* blocks of sums that each worker keeps; 0 if they lie in c itself */

    /* If there are too few blocks, each panel is first a task of its own, which leaves its sums in
     * `shared`. Then a second round of tasks adds them up. */
    size_t shared_bytes;
    bool first_round;

    size_t room_bytes, worker_bytes; /* for packing; and that with the blocks of sums */
    char *shared, *scratch;
} iso_cpu_matmul_work;

/* With a short k or few columns, packing b costs less than keeping the runs in memory. */
static inline bool iso_matmul_has_few_rows(const iso_matmul_plan *plan, int64_t rows)
{
    const int64_t most = plan->b.size >= 256 ? MATMUL_FEW_ROWS : MATMUL_TILE_ROWS;
    return rows <= most && plan->k >= 16 && (plan->b.stride == 1 || plan->b.k_stride == 1);
}

/* One panel of a block. A kernel puts its sums in sums[i * pitch + j], with canonical NaNs. */
typedef struct matmul_panel {
    const iso_cpu_matmul_work *work;
    const char *a, *b;
    int64_t rows, columns, depth; /* none is 0 */
    void *sums;
    int64_t pitch;
    void *room;
} matmul_panel;

/* The kernel for the tensor-core order. It writes whole vectors. */
void PER_ISA(iso_cpu_matmul_steps)(const matmul_panel *panel);

/* A worker of an iso_cpu_matmul_work, for each type of the sums. */
void PER_ISA(iso_cpu_matmul_f32)(void *context, int64_t worker);
void PER_ISA(iso_cpu_matmul_f64)(void *context, int64_t worker);
