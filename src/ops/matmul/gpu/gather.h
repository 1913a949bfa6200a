/* Makes c from the sums that a product's kernel has left in scratch, in either order.
 *
 * The sums are dense, and aligned to 16 bytes: by part, piece, matrix, row and column. A part's
 * pieces are its panels, or else its runs. A piece past the end of a group holds -0. */
#pragma once

#include "gpu/launch.h"
#include "ops/matmul/plan.h"

#define GATHER_KERNELS(X)                                                                          \
    X(matmul_gather, matmul_gather_F32)                                                            \
    X(matmul_gather, matmul_gather_vectors_F32)                                                    \
    X(matmul_gather, matmul_gather_F64) X(matmul_gather, matmul_gather_vectors_F64)

/* The matrices of c. Groups that cut the rows share one. */
static inline int64_t iso_matmul_matrices(const iso_matmul_plan *plan)
{
    return plan->groups.cut == MATMUL_CUTS_ROWS ? 1 : plan->batch.count;
}

/* The sums in one piece. */
static inline int64_t iso_matmul_sum_count(const iso_matmul_plan *plan)
{
    return iso_matmul_matrices(plan) * plan->a.size * plan->b.size;
}

iso_status iso_matmul_load_gather(iso_stream *stream, const iso_matmul_plan *plan);

/* Each part has `pieces`. The sums are overwritten. */
iso_status iso_matmul_gather(iso_stream *stream, const iso_matmul_plan *plan, void *sums,
                             int64_t pieces, bool by_runs);
