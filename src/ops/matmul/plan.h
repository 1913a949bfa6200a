/* The plan for c = a b. docs/matmul.md defines the order of the sums. */
#pragma once

#include <isobit/matmul.h>

#include "runtime/layout.h"

enum {
    MATMUL_RUN = 256,                              /* products in one chain of fmas */
    MATMUL_PANEL_RUNS = 64,                        /* runs that are added in sequence */
    MATMUL_PANEL = MATMUL_RUN * MATMUL_PANEL_RUNS, /* products, in either order */
    MATMUL_LEVELS = 24                             /* of the pairwise sum of panels */
};

/* With so many, the panels of all parts together still need no more than MATMUL_LEVELS. */
enum { MATMUL_MAX_PARTS = 1 << 16 };

enum { MATMUL_THIN = 32 }; /* a side up to this size is always a */

#define MATMUL_MAX_K ((int64_t)MATMUL_RUN * MATMUL_PANEL_RUNS << (MATMUL_LEVELS - 1))

/* The rows of a, or the columns of b. Strides count elements. */
typedef struct iso_matmul_side {
    const void *data;
    int64_t size, stride, k_stride, c_stride, bias_stride;
} iso_matmul_side;

/* The operands of a batch. */
enum { BATCH_C, BATCH_A, BATCH_B, BATCH_BIAS, BATCH_OPERANDS };

/* With groups, the batch has a matrix for each, which takes only its stretch of a's rows or of k.
 * The operands that are cut have a stride of 0 in the batch. */
typedef enum iso_matmul_cut { MATMUL_UNCUT, MATMUL_CUTS_ROWS, MATMUL_CUTS_K } iso_matmul_cut;

typedef struct iso_matmul_groups {
    const void *ends; /* on the device */
    int64_t stride;
    iso_dtype dtype;
    iso_matmul_cut cut;
} iso_matmul_groups;

/* c is not empty, but k may be 0. The sides may have been exchanged, unless the rows are cut. */
typedef struct iso_matmul_plan {
    void *c;
    const void *bias; /* or NULL */
    iso_matmul_side a, b;
    int64_t k;
    int64_t parts; /* at least 1, and a divisor of k */
    iso_order order;
    iso_dtype dtype, c_dtype, bias_dtype;
    iso_matmul_groups groups;
    iso_layout batch; /* the matrices that correspond */
} iso_matmul_plan;

/* The end of a group that starts at `start`, whatever the caller's array holds. */
ISO_INLINE int64_t iso_matmul_group_end(const iso_matmul_plan *plan, int64_t group, int64_t start)
{
    const iso_matmul_groups *groups = &plan->groups;
    const int64_t size = groups->cut == MATMUL_CUTS_K ? plan->k : plan->a.size;
    const int64_t at = group * groups->stride;
    const int64_t end = groups->dtype == ISO_I32 ? ((const int32_t *)groups->ends)[at]
                                                 : ((const int64_t *)groups->ends)[at];
    return end < start ? start : end > size ? size : end;
}
