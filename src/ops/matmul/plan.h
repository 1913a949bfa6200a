/* The plan for c = a b. docs/matmul.md defines the order of the sums. */
#pragma once

#include "runtime/layout.h"

enum {
    MATMUL_RUN = 256,       /* products in one chain of fmas */
    MATMUL_PANEL_RUNS = 64, /* runs that are added in sequence */
    MATMUL_LEVELS = 24      /* of the pairwise sum of panels */
};

enum { MATMUL_THIN = 32 }; /* a side up to this size is always a */

#define MATMUL_MAX_K ((int64_t)MATMUL_RUN * MATMUL_PANEL_RUNS << (MATMUL_LEVELS - 1))

/* The rows of a, or the columns of b. Strides count elements. */
typedef struct iso_matmul_side {
    const void *data;
    int64_t size, stride, k_stride, c_stride;
} iso_matmul_side;

/* The operands of a batch. */
enum { BATCH_C, BATCH_A, BATCH_B, BATCH_OPERANDS };

/* c is not empty, but k may be 0. The sides may have been exchanged. */
typedef struct iso_matmul_plan {
    void *c;
    iso_matmul_side a, b;
    int64_t k;
    iso_dtype dtype, c_dtype;
    iso_layout batch; /* the matrices that correspond */
} iso_matmul_plan;
