/* The fma order for large float64 products on sm_90.
 *
 * This tile is twice as large as that of matmul.cu, so it asks less of the L2 cache. It also
 * keeps its panel's sums in shared memory. Each warp has 64 by 32 of them. */
#include "gpu/kernels/mma.h"
#include "ops/matmul/gpu/slab.h"
#include "ops/matmul/gpu/task.h"

enum { SIDE = GPU_LARGE_SIDE, DEPTH = 16, STAGES = 3, DOWN = 8, ACROSS = 4 };

using Slab = slab<double, SIDE, DEPTH, GPU_THREADS>;
using pair = pack<double, 2>;

struct shared_memory {
    pair panel[DOWN * ACROSS][GPU_THREADS];
    double stages[STAGES][2 * Slab::SLOTS];
};
static_assert(sizeof(shared_memory) == GPU_LARGE_SHARED, "the host knows the size");

/* Lane 4 g + t reads row g and column g of each 8 by 8 block, at step t of each four. */
DEVICE uint32_t first_row() { return thread_id() / 128 * 64 + thread_id() % 32 / 4; }
DEVICE uint32_t first_column() { return thread_id() / 32 % 4 * 32; }

template <bool ALONG_K> DEVICE uint32_t first_byte(uint32_t place)
{
    const uint32_t step = thread_id() % 4;
    return 8 * (ALONG_K ? Slab::slot<true>(place, step) : Slab::slot<false>(step, place));
}

/* The value so many places and steps after the lane's first. */
template <bool ALONG_K>
DEVICE double value_at(const double *slab, uint32_t first, uint32_t places, uint32_t k)
{
    const uint32_t offset = ALONG_K
                                ? (first ^ 8 * k) + 8 * DEPTH * places
                                : (first ^ 8 * (places % 16)) + 8 * (places / 16 * 16 + SIDE * k);
    return *(const double *)((const char *)slab + offset);
}

template <bool A_ALONG_K, bool B_ALONG_K, uint32_t START, uint32_t END>
DEVICE void multiply(pair (&sums)[DOWN][ACROSS], const double *stage, uint32_t a_first,
                     uint32_t b_first)
{
    UNROLL
    for (uint32_t k = START; k < END; k += 4) {
        double rows[DOWN];
        UNROLL
        for (int i = 0; i < DOWN; i++)
            rows[i] = value_at<A_ALONG_K>(stage, a_first, 8 * i, k);
        UNROLL
        for (int j = 0; j < ACROSS; j++) {
            const double column = value_at<B_ALONG_K>(stage + Slab::SLOTS, b_first, 8 * j, k);
            UNROLL
            for (int i = 0; i < DOWN; i += 2)
                matrix_fma64(sums[i][j].v, sums[i + 1][j].v, rows[i], rows[i + 1], column);
        }
    }
}

/* Leaves the sums of the task's panel in shared memory. */
template <bool A_ALONG_K, bool B_ALONG_K>
DEVICE void sum_panel(const iso_matmul_plan &plan, const task &t, shared_memory &shared)
{
    const Slab a(plan.a, ISO_F64, t.a, t.rows, t.depth, A_ALONG_K);
    const Slab b(plan.b, ISO_F64, t.b, t.columns, t.depth, B_ALONG_K);
    const uint32_t a_first = kept(first_byte<A_ALONG_K>(first_row()));
    const uint32_t b_first = kept(first_byte<B_ALONG_K>(first_column() + thread_id() % 32 / 4));
    const int quick_end = kept(a.by_chunks && b.by_chunks ? t.depth - DEPTH + 1 : 0);

    const auto start = [&](int k, int stage) {
        double *to = shared.stages[stage];
        if (k < quick_end) {
            a.start_whole(to, k);
            b.start_whole(to + Slab::SLOTS, k);
        } else if (k < t.depth) {
            a.start(to, k, t.depth - k, -0.0);
            b.start(to + Slab::SLOTS, k, t.depth - k, 0.0);
        }
        fetch_group();
    };
    NO_UNROLL
    for (int stage = 0; stage < STAGES - 1; stage++)
        start(stage * DEPTH, stage);

    const bool fetches_first = warp_number() < 4;
    int k = 0;
    int stage = 0;
    int done = 0;
    do {
        pair sums[DOWN][ACROSS] = {};
        NO_UNROLL
        for (; k < t.depth && k < done + MATMUL_RUN;
             k += DEPTH, stage = stage == STAGES - 1 ? 0 : stage + 1) {
            /* Two warps share a tensor core. They fetch at different times, so that it has work. */
            const double *from = shared.stages[stage];
            fetch_wait_but<STAGES - 2>();
            barrier();
            if (fetches_first)
                start(k + (STAGES - 1) * DEPTH, stage ? stage - 1 : STAGES - 1);
            multiply<A_ALONG_K, B_ALONG_K, 0, DEPTH / 2>(sums, from, a_first, b_first);
            if (!fetches_first)
                start(k + (STAGES - 1) * DEPTH, stage ? stage - 1 : STAGES - 1);
            multiply<A_ALONG_K, B_ALONG_K, DEPTH / 2, DEPTH>(sums, from, a_first, b_first);
        }
        UNROLL
        for (int n = 0; n < DOWN * ACROSS; n++) {
            const pair run = sums[n / ACROSS][n % ACROSS];
            const pair before = done ? shared.panel[n][thread_id()] : pair{{-0.0, -0.0}};
            shared.panel[n][thread_id()] = {{before.v[0] + run.v[0], before.v[1] + run.v[1]}};
        }
        done += MATMUL_RUN;
    } while (done < t.depth);
}

KERNEL(matmul_large_F64, gpu_matmul_args, 1)
{
    const iso_matmul_plan &plan = args.plan;
    shared_memory &shared = *kept_shared((shared_memory *)dynamic_shared);
    const task t = find_task<SIDE, SIDE>(args, (uint32_t)args.first + block_id());
    const bool b_along_k = gpu_lies_along_k(&plan.b);
    if (gpu_lies_along_k(&plan.a))
        b_along_k ? sum_panel<true, true>(plan, t, shared)
                  : sum_panel<true, false>(plan, t, shared);
    else
        b_along_k ? sum_panel<false, true>(plan, t, shared)
                  : sum_panel<false, false>(plan, t, shared);

    UNROLL_BY_2
    for (uint32_t n = 0; n < DOWN * ACROSS; n++) {
        const int row = (int)(first_row() + n / ACROSS * 8);
        const int column = (int)(first_column() + n % ACROSS * 8 + thread_id() % 4 * 2);
        const pair sums = shared.panel[n][thread_id()];
        UNROLL
        for (int j = 0; j < 2; j++)
            if (row < t.rows && column + j < t.columns)
                store_sum(args, t, row, column + j, sums.v[j]);
    }
}
