/* iamax and iamin. Only the block that holds the winner is searched for its place. */
#include "blas/backend.h"
#include "cpu/cursor.h"
#include "cpu/kernels/kernel.h"
#include "blas/iamax_rank.h"

enum { BLOCK = 2048 };

// NOLINTBEGIN(bugprone-macro-parentheses)
#define GREATEST_RANK(Real, Rank, rank_of)                                                         \
    {                                                                                              \
        const Real *x = (const Real *)plan->x + first * stride * parts;                            \
        Rank greatest = 0;                                                                         \
        for (int64_t i = 0; i < count; i++, x += stride * parts) {                                 \
            const Rank rank = rank_of(x[0], parts == 2 ? x[1] : 0, plan->least);                   \
            greatest = rank > greatest ? rank : greatest;                                          \
        }                                                                                          \
        return greatest;                                                                           \
    }
// NOLINTEND(bugprone-macro-parentheses)

ISO_MATH int64_t greatest_as(const iso_iamax_plan *plan, int64_t first, int64_t count,
                             int64_t stride, int64_t parts)
{
    if (plan->dtype == ISO_F32 || plan->dtype == ISO_C64)
        GREATEST_RANK(float, int32_t, iamax_rank_f32)
    GREATEST_RANK(double, int64_t, iamax_rank_f64)
}

static int64_t greatest_rank(const iso_iamax_plan *plan, int64_t first, int64_t count)
{
    const bool complex = iso_is_complex(plan->dtype);
    if (plan->stride != 1)
        return greatest_as(plan, first, count, plan->stride, 1 + complex);
    return complex ? greatest_as(plan, first, count, 1, 2) : greatest_as(plan, first, count, 1, 1);
}

static void search(void *context, int64_t task)
{
    (void)task;
    const iso_iamax_plan *plan = context;
    int64_t best = -1;
    int64_t index = -1;
    for (int64_t first = 0; first < plan->count; first += BLOCK) {
        const int64_t rank = greatest_rank(plan, first, min_i64(BLOCK, plan->count - first));
        index = rank > best ? first : index;
        best = max_i64(rank, best);
    }
    for (int64_t step = BLOCK / 2; index >= 0 && step; step /= 2)
        if (index + step < plan->count && greatest_rank(plan, index, step) != best)
            index += step;
    *plan->result = index;
}

static iso_status iamax(iso_stream *stream, const iso_iamax_plan *plan)
{
    (void)stream;
    iso_parallel(1, search, (void *)plan);
    return ISO_OK;
}

const iso_blas_backend PER_ISA(iso_blas_backend) = {iamax, NULL};
