/* The fma order for few rows, or for too few tiles of matmul.cu to fill a GPU.
 *
 * A warp makes one run of a small tile at a time, from slabs that it brings for itself. Up to eight
 * warps share a task. They take its runs in rounds, and after each they add them up in order. */
#include "ops/matmul/gpu/slab.h"
#include "ops/matmul/gpu/task.h"

template <class Sum, int HEIGHT, int WIDTH> struct narrow {
    static constexpr int CHUNK = 16 / sizeof(Sum), DEPTH = (WIDTH < 32 ? 8 : 4) * CHUNK;
    using A = slab<Sum, HEIGHT, DEPTH, 32>;
    using B = slab<Sum, WIDTH, DEPTH, 32>;
    static constexpr int SLOTS = A::SLOTS + B::SLOTS;
    static constexpr int STAGES =
        FETCH_AHEAD(GPU_NARROW_SHARED / GPU_NARROW_WARPS / sizeof(Sum) / SLOTS);

    /* A lane has ROWS by COLUMNS sums. Where b's lines are steps, a lane's columns come in groups.
     */
    static constexpr int LANES_DOWN = HEIGHT < 64 ? 4 : 8, LANES_ACROSS = 32 / LANES_DOWN;
    static constexpr int ROWS = HEIGHT / LANES_DOWN, COLUMNS = WIDTH / LANES_ACROSS;
    static constexpr int GROUP = COLUMNS < CHUNK ? COLUMNS : CHUNK;
    using Sums = Sum[ROWS][COLUMNS];

    /* Of each four lanes, two and two read the same chunk, which halves the time that it takes. */
    MEMBER static uint32_t one_of_four() { return thread_id() % 2 + thread_id() / 16 % 2 * 2; }
    MEMBER static uint32_t one_of_eight() { return thread_id() / 2 % 8; }
    MEMBER static uint32_t row(int i)
    {
        return (LANES_DOWN == 4 ? one_of_four() : one_of_eight()) + i * LANES_DOWN;
    }
    MEMBER static uint32_t column(bool along_k, int j)
    {
        const uint32_t lane = LANES_DOWN == 4 ? one_of_eight() : one_of_four();
        return along_k ? lane + j * LANES_ACROSS
                       : (lane + j / GROUP * LANES_ACROSS) * GROUP + j % GROUP;
    }

    /* Where a lane's first row and column start in a stage, in bytes. */
    uint32_t a_first, b_first;

    MEMBER explicit narrow(bool b_along_k)
    {
        const uint32_t first = column(b_along_k, 0);
        a_first = kept(A::template slot<true>(row(0), 0) * (uint32_t)sizeof(Sum));
        b_first =
            kept((b_along_k ? B::template slot<true>(first, 0) : first) * (uint32_t)sizeof(Sum));
    }

    /* The chunk at step k, so many lines after a lane's first. */
    MEMBER static pack<Sum, CHUNK> chunk_at(const Sum *slab, uint32_t first, uint32_t lines,
                                            uint32_t k)
    {
        const uint32_t offset =
            first ^ (k ^ A::template twist<true>(lines)) * (uint32_t)sizeof(Sum);
        return *(const pack<Sum, CHUNK> *)((const char *)slab + offset +
                                           lines * DEPTH * sizeof(Sum));
    }

    template <bool B_ALONG_K> MEMBER void multiply(Sums &sums, const Sum *stage) const
    {
        const Sum *b_slab = stage + A::SLOTS;
        const auto *b_steps = (const pack<Sum, GROUP> *)((const char *)b_slab + b_first);
        UNROLL_LONG
        for (int k = 0; k < DEPTH; k += CHUNK) {
            pack<Sum, CHUNK> a[ROWS];
            pack<Sum, CHUNK> by_column[COLUMNS];
            pack<Sum, GROUP> by_step[COLUMNS / GROUP];
            UNROLL
            for (int i = 0; i < ROWS; i++)
                a[i] = chunk_at(stage, a_first, i * LANES_DOWN, k);
            UNROLL
            for (int j = 0; B_ALONG_K && j < COLUMNS; j++)
                by_column[j] = chunk_at(b_slab, b_first, j * LANES_ACROSS, k);
            UNROLL
            for (int step = 0; step < CHUNK; step++) {
                UNROLL
                for (int j = 0; !B_ALONG_K && j < COLUMNS / GROUP; j++)
                    by_step[j] = b_steps[(k + step) * (WIDTH / GROUP) + j * LANES_ACROSS];
                UNROLL
                for (int n = 0; n < ROWS * COLUMNS; n++) {
                    const int j = n / ROWS;
                    const int i = j % 2 ? ROWS - 1 - n % ROWS : n % ROWS;
                    const Sum b =
                        B_ALONG_K ? by_column[j].v[step] : by_step[j / GROUP].v[j % GROUP];
                    sums[i][j] = v_fma(a[i].v[step], b, sums[i][j]);
                }
            }
        }
    }

    /* A run's sums go to the other warps through the stage that was used last, in one or two
     * passes. */
    static constexpr int PASSES = HEIGHT * WIDTH > SLOTS ? 2 : 1, PASS_ROWS = HEIGHT / PASSES;

    MEMBER static uint32_t passed(uint32_t row, uint32_t column)
    {
        return row % PASS_ROWS * WIDTH + (column ^ row % 4 * 9 % WIDTH);
    }

    MEMBER static void pass_on(Sum *stage, const Sums &sums, int pass, bool along_k)
    {
        UNROLL
        for (int i = 0; i < ROWS / PASSES; i++) {
            UNROLL
            for (int j = 0; j < COLUMNS; j++)
                stage[passed(row(i), column(along_k, j))] =
                    either(pass, sums[i + (PASSES - 1) * ROWS / 2][j], sums[i][j]);
        }
    }

    /* For a task of one run. */
    MEMBER static void store(const target<Sum> &to, const Sum *stage, int pass)
    {
        constexpr int LEAP = 32 / WIDTH;
        const int top = pass * PASS_ROWS + (int)(thread_id() % 32 / WIDTH);
        const int column = (int)(thread_id() % WIDTH);
        const int rows = column < to.columns ? to.rows - top : 0;
        Sum *at = to.corner + top * to.down + column * to.across;
        _Pragma("unroll 8") for (int i = 0; i < PASS_ROWS; i += LEAP, at += LEAP * to.down)
        {
            const Sum sum = v_canonical(stage[passed(thread_id() % 32 / WIDTH + i, column)]);
            if (i < rows)
                *at = sum;
        }
    }
};

template <class Sum, int HEIGHT, int WIDTH> DEVICE void product(const gpu_matmul_args &args)
{
    using Tile = narrow<Sum, HEIGHT, WIDTH>;
    constexpr int DEPTH = Tile::DEPTH;
    constexpr int STAGES = Tile::STAGES;
    constexpr int WARP_SLOTS = STAGES * Tile::SLOTS;
    SHARED_POOL(Sum, pool, GPU_NARROW_WARPS * WARP_SLOTS);
    const iso_matmul_plan &plan = args.plan;

    const uint32_t warp = warp_number();
    uint32_t place = warp;
    const int way = (int)take_digit(place, args.ways);
    const task t = find_task<HEIGHT, WIDTH>(
        args, place < args.block_tasks
                  ? ((uint32_t)args.first + block_id()) * args.block_tasks + place
                  : args.tasks);
    const typename Tile::A a(plan.a, plan.dtype, t.a, t.rows, t.depth, true);
    const typename Tile::B b(plan.b, plan.dtype, t.b, t.columns, t.depth,
                             gpu_lies_along_k(&plan.b));
    const int quick_end = kept(a.is_quick() && b.is_quick() ? t.depth - DEPTH + 1 : 0);
    Sum *const stages = kept_shared(pool + warp * WARP_SLOTS);
    const Tile tile(b.along_k);

    const int round_depth = (int)args.ways * MATMUL_RUN;
    const int run_depth = greatest_depth(args) < MATMUL_RUN ? greatest_depth(args) : MATMUL_RUN;
    const auto after = [](int stage) { return stage == STAGES - 1 ? 0 : stage + 1; };
    int ahead = way * MATMUL_RUN;  /* the step of k at which the next stage to be brought starts */
    int stage = 0;                 /* the one that was used last, which is the next to be filled */
    int k = -(STAGES - 1) * DEPTH; /* within the run; the first turns only fill the stages */

    /* With several rounds, the whole block has one task, and each thread as many of its elements.
     */
    pack<Sum, (HEIGHT * WIDTH + GPU_THREADS - 1) / GPU_THREADS> panel = {};
    for (int done = 0; !done || done < greatest_depth(args); done += round_depth, k = 0) {
        typename Tile::Sums sums = {};
        NO_UNROLL
        for (; k < run_depth; k += DEPTH) {
            warp_barrier();
            Sum *to = stages + stage * Tile::SLOTS;
            if (ahead < quick_end) {
                a.start_quickly(to, ahead);
                b.start_quickly(to + Tile::A::SLOTS, ahead);
            } else if (ahead < t.depth) {
                a.start(to, ahead, t.depth - ahead, Sum(-0.0));
                b.start(to + Tile::A::SLOTS, ahead, t.depth - ahead, Sum(0));
            }
            fetch_group();
            stage = after(stage);
            ahead += DEPTH;
            ahead += ahead % MATMUL_RUN ? 0 : round_depth - MATMUL_RUN;
            const int steps = t.depth - done - way * MATMUL_RUN - k;
            if (k < 0 || steps <= 0)
                continue;
            Sum *from = stages + stage * Tile::SLOTS;
            fetch_wait_but<STAGES - 1>();
            if constexpr (sizeof(Sum) == 4) {
                if (a.converts()) {
                    a.widen(from, steps);
                    b.widen(from + Tile::A::SLOTS, steps);
                }
            }
            warp_barrier();
            if (b.along_k)
                tile.template multiply<true>(sums, from);
            else
                tile.template multiply<false>(sums, from);
        }

        Sum *own = stages + stage * Tile::SLOTS;
        const Sum *first = own - way * WARP_SLOTS;
        const int runs = (length_within(done, t.depth, round_depth) + MATMUL_RUN - 1) / MATMUL_RUN;
        const bool is_last = done + round_depth >= greatest_depth(args);
        NO_UNROLL
        for (int pass = 0; pass < Tile::PASSES; pass++) {
            warp_barrier();
            Tile::pass_on(own, sums, pass, b.along_k);
            if (args.ways == 1 && keeps_sums(args)) {
                warp_barrier();
                Tile::store(target_of<Sum>(args, t), own, pass);
                continue;
            }
            barrier();
            NO_UNROLL
            for (uint32_t i = way * 32 + thread_id() % 32; t.rows && i < Tile::PASS_ROWS * WIDTH;
                 i += args.ways * 32) {
                const int row = pass * Tile::PASS_ROWS + (int)(i / WIDTH);
                const int column = (int)(i % WIDTH);
                Sum sum = done ? panel.v[0] : runs ? sum_identity<Sum> : 0;
                UNROLL
                for (int run = 0; run < GPU_NARROW_WARPS; run++)
                    if (run < runs)
                        sum += first[run * WARP_SLOTS + Tile::passed(row, column)];
                shift_in(panel, sum);
                if (is_last && row < t.rows && column < t.columns)
                    store_sum(args, t, row, column, sum);
            }
            if (!is_last || pass + 1 < Tile::PASSES)
                barrier();
        }
    }
}

#define DEFINE(dtype, rows, columns, unused)                                                       \
    KERNEL(matmul_##rows##x##columns##_##dtype, gpu_matmul_args, (rows) < 64 ? 2 : 1)              \
    {                                                                                              \
        product<choice<ISO_##dtype == ISO_F64, double, float>::type, rows, columns>(args);         \
    }

GPU_NARROW_TILES(DEFINE, )
