/* The fma order for large float64 products on sm_90.
 *
 * The tile of matmul.cu asks more of the L2 cache than it can give. This one is twice as wide, and
 * keeps its panel's sums in shared memory. Each warp has 64 by 32 of them. */
#include "gpu/kernels/mma.h"
#include "ops/matmul/gpu/slab.h"
#include "ops/matmul/gpu/task.h"

enum { SIDE = GPU_LARGE_SIDE, DEPTH = 16, STAGES = 3, DOWN = 8, ACROSS = 4 };

using Slab = slab<double, SIDE, DEPTH, GPU_THREADS>;
using pair = pack<double, 2>;

/* Lane 4 g + t reads row g and column g of each 8 by 8 block, at step t of each four. */
DEVICE uint32_t first_row() { return thread_id() / 128 * 64 + thread_id() % 32 / 4; }
DEVICE uint32_t first_column() { return thread_id() / 32 % 4 * 32; }

DEVICE void multiply(pair (&sums)[DOWN][ACROSS], const Slab &a, const Slab &b, const double *stage)
{
    UNROLL
    for (uint32_t k = 0; k < DEPTH; k += 4) {
        const uint32_t step = k + thread_id() % 4;
        double rows[DOWN];
        UNROLL
        for (int i = 0; i < DOWN; i++)
            rows[i] = stage[a.slot(first_row() + 8 * i, step)];
        UNROLL
        for (int j = 0; j < ACROSS; j++) {
            const double column =
                stage[Slab::SLOTS + b.slot(first_column() + thread_id() % 32 / 4 + 8 * j, step)];
            UNROLL
            for (int i = 0; i < DOWN; i += 2)
                matrix_fma64(sums[i][j].v, sums[i + 1][j].v, rows[i], rows[i + 1], column);
        }
    }
}

KERNEL(matmul_large_F64, gpu_matmul_args, 1)
{
    static_assert((SIDE * SIDE + STAGES * 2 * Slab::SLOTS) * sizeof(double) == GPU_LARGE_SHARED,
                  "");
    pair *const panel = (pair *)dynamic_shared + thread_id();
    double *const stages = (double *)dynamic_shared + SIDE * SIDE;
    const iso_matmul_plan &plan = args.plan;
    const task t = find_task<SIDE, SIDE>(args, (uint32_t)args.first + block_id());
    const Slab a(plan.a, ISO_F64, t.a, t.rows, lies_along_k(plan.a));
    const Slab b(plan.b, ISO_F64, t.b, t.columns, lies_along_k(plan.b));

    int k = -(STAGES - 1) * DEPTH; /* the first turns only fill the stages */
    int stage = 1;
    int done = 0;
    do {
        pair sums[DOWN][ACROSS] = {};
        NO_UNROLL
        for (; k < t.depth && k < done + MATMUL_RUN;
             k += DEPTH, stage = stage == STAGES - 1 ? 0 : stage + 1) {
            fetch_wait_but<STAGES - 2>();
            barrier();
            const int ahead = k + (STAGES - 1) * DEPTH;
            if (ahead < t.depth) {
                double *to = stages + (stage ? stage - 1 : STAGES - 1) * 2 * Slab::SLOTS;
                a.start(to, ahead, t.depth - ahead, -0.0);
                b.start(to + Slab::SLOTS, ahead, t.depth - ahead, 0.0);
            }
            fetch_group();
            if (k >= 0)
                multiply(sums, a, b, stages + stage * 2 * Slab::SLOTS);
        }
        UNROLL
        for (int n = 0; n < DOWN * ACROSS; n++) {
            const pair run = sums[n / ACROSS][n % ACROSS];
            const pair before = done ? panel[n * GPU_THREADS] : pair{{-0.0, -0.0}};
            panel[n * GPU_THREADS] = {{before.v[0] + run.v[0], before.v[1] + run.v[1]}};
        }
        done += MATMUL_RUN;
    } while (done < t.depth);

    _Pragma("unroll 2") for (uint32_t n = 0; n < DOWN * ACROSS; n++)
    {
        const int row = (int)(first_row() + n / ACROSS * 8);
        const int column = (int)(first_column() + n % ACROSS * 8 + thread_id() % 4 * 2);
        const pair sums = panel[n * GPU_THREADS];
        UNROLL
        for (int j = 0; j < 2; j++)
            if (row < t.rows && column + j < t.columns)
                store_sum(args, t, row, column + j, sums.v[j]);
    }
}
