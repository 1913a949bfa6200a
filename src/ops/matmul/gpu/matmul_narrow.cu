/* The fma order for few rows, or for too few tiles of matmul.cu to fill a GPU.
 *
 * A warp makes one run of a small tile at a time, from slabs that it brings for itself. Up to eight
 * warps share a task. They take its runs in rounds, and after each they add them up in order. */
#include "ops/matmul/gpu/slab.h"
#include "ops/matmul/gpu/task.h"

/* What a lane reads of a slab: its share of the side, which SHARERS lanes divide. */
template <class Sum, int EXTENT, int DEPTH, int SHARERS> struct reader {
    using Slab = slab<Sum, EXTENT, DEPTH, 32>;
    static constexpr int COUNT = EXTENT / SHARERS, CHUNK = Slab::CHUNK,
                         GROUP = COUNT < CHUNK ? COUNT : CHUNK;

    /* Of each four lanes, two and two read the same chunk, which halves the time that it takes.
     * Where the lines are steps, a lane's share comes in groups. */
    MEMBER static uint32_t place(bool along_k, int i)
    {
        const uint32_t lane =
            SHARERS == 8 ? thread_id() / 2 % 8 : thread_id() % 2 + thread_id() / 16 % 2 * 2;
        return along_k ? lane + i * SHARERS : (lane + i / GROUP * SHARERS) * GROUP + i % GROUP;
    }

    uint32_t first; /* in bytes */

    MEMBER explicit reader(bool along_k)
        : first(kept((uint32_t)sizeof(Sum) *
                     (along_k ? Slab::template slot<true>(place(true, 0), 0) : place(false, 0))))
    {
    }

    /* CHUNK steps, from step k. */
    template <bool ALONG_K>
    MEMBER void read(Sum (&to)[COUNT][CHUNK], const Sum *from, uint32_t k) const
    {
        constexpr uint32_t SIZE = sizeof(Sum);
        UNROLL
        for (int i = 0; ALONG_K && i < COUNT; i++) {
            const uint32_t offset = first ^ (k ^ Slab::template twist<true>(i * SHARERS)) * SIZE;
            const auto chunk = ((const pack<Sum, CHUNK> *)((const char *)from +
                                                           offset))[i * SHARERS * DEPTH / CHUNK];
            __builtin_memcpy(to[i], &chunk, sizeof chunk);
        }
        const auto *groups = (const pack<Sum, GROUP> *)((const char *)from + first);
        UNROLL
        for (int n = 0; !ALONG_K && n < CHUNK * COUNT; n += GROUP) {
            const auto group = groups[size_t{k * COUNT + n} / GROUP * SHARERS];
            UNROLL
            for (int i = 0; i < GROUP; i++)
                to[n % COUNT + i][n / COUNT] = group.v[i];
        }
    }
};

template <class Sum, int HEIGHT, int WIDTH> struct narrow {
    static constexpr int CHUNK = 16 / sizeof(Sum), DEPTH = (WIDTH < 32 ? 8 : 4) * CHUNK;
    using Rows = reader<Sum, HEIGHT, DEPTH, 4>;
    using Columns = reader<Sum, WIDTH, DEPTH, 8>;
    using A = typename Rows::Slab;
    using B = typename Columns::Slab;
    static constexpr int SLOTS = A::SLOTS + B::SLOTS, ROWS = Rows::COUNT, COLUMNS = Columns::COUNT;
    static constexpr int STAGES =
        FETCH_AHEAD(GPU_NARROW_SHARED / GPU_NARROW_WARPS / sizeof(Sum) / SLOTS);
    using Sums = Sum[ROWS][COLUMNS];

    template <bool A_ALONG_K, bool B_ALONG_K>
    MEMBER static void multiply(Sums &sums, const Sum *stage, Rows rows, Columns columns)
    {
        UNROLL_LONG
        for (int k = 0; k < DEPTH; k += CHUNK) {
            Sum a[ROWS][CHUNK];
            Sum b[COLUMNS][CHUNK];
            rows.template read<A_ALONG_K>(a, stage, k);
            columns.template read<B_ALONG_K>(b, stage + A::SLOTS, k);
            UNROLL
            for (int n = 0; n < CHUNK * ROWS * COLUMNS; n++) {
                const int step = n / ROWS / COLUMNS;
                const int j = n / ROWS % COLUMNS;
                const int i = j % 2 ? ROWS - 1 - n % ROWS : n % ROWS;
                sums[i][j] = v_fma(a[i][step], b[j][step], sums[i][j]);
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

    MEMBER static void pass_on(Sum *stage, const Sums &sums, int pass, const A &a, const B &b)
    {
        UNROLL
        for (int i = 0; i < ROWS / PASSES; i++) {
            UNROLL
            for (int j = 0; j < COLUMNS; j++)
                stage[passed(Rows::place(a.along_k, i), Columns::place(b.along_k, j))] =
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
        UNROLL_BY_8
        for (int i = 0; i < PASS_ROWS; i += LEAP, at += LEAP * to.down) {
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
    const typename Tile::A a(plan.a, plan.dtype, t.a, t.rows, t.depth, gpu_lies_along_k(&plan.a));
    const typename Tile::B b(plan.b, plan.dtype, t.b, t.columns, t.depth,
                             gpu_lies_along_k(&plan.b));
    const int quick_end = kept(a.by_chunks && b.by_chunks ? t.depth - DEPTH + 1 : 0);
    Sum *const stages = kept_shared(pool + warp * WARP_SLOTS);
    const typename Tile::Rows rows(a.along_k);
    const typename Tile::Columns columns(b.along_k);

    const int round_depth = (int)args.ways * MATMUL_RUN;
    const int run_depth = greatest_depth(args) < MATMUL_RUN ? greatest_depth(args) : MATMUL_RUN;
    const auto after = [](int stage) { return stage == STAGES - 1 ? 0 : stage + 1; };
    int ahead = way * MATMUL_RUN;  /* the step of k at which the next stage to be brought starts */
    int stage = 0;                 /* the one that was used last, which is the next to be filled */
    int k = -(STAGES - 1) * DEPTH; /* within the run; the first turns only fill the stages */

    /* With several rounds, the block has one task, and its threads share the elements evenly. */
    pack<Sum, (HEIGHT * WIDTH + GPU_THREADS - 1) / GPU_THREADS> panel = {};
    for (int done = 0; !done || done < greatest_depth(args); done += round_depth, k = 0) {
        typename Tile::Sums sums = {};
        NO_UNROLL
        for (; k < run_depth; k += DEPTH) {
            warp_barrier();
            Sum *to = stages + stage * Tile::SLOTS;
            if (ahead < quick_end) {
                a.start_whole(to, ahead);
                b.start_whole(to + Tile::A::SLOTS, ahead);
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
                    a.widen(from);
                    b.widen(from + Tile::A::SLOTS);
                }
            }
            warp_barrier();
            if (a.along_k && b.along_k)
                Tile::template multiply<true, true>(sums, from, rows, columns);
            else if (a.along_k)
                Tile::template multiply<true, false>(sums, from, rows, columns);
            else if (b.along_k)
                Tile::template multiply<false, true>(sums, from, rows, columns);
            else
                Tile::template multiply<false, false>(sums, from, rows, columns);
        }

        Sum *own = stages + stage * Tile::SLOTS;
        const Sum *first = own - way * WARP_SLOTS;
        const int runs = (length_within(done, t.depth, round_depth) + MATMUL_RUN - 1) / MATMUL_RUN;
        const bool is_last = done + round_depth >= greatest_depth(args);
        NO_UNROLL
        for (int pass = 0; pass < Tile::PASSES; pass++) {
            warp_barrier();
            Tile::pass_on(own, sums, pass, a, b);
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

#define DEFINE(type, rows, columns, unused)                                                        \
    KERNEL(matmul_##rows##x##columns##_##type, gpu_matmul_args, 2)                                 \
    {                                                                                              \
        product<element_##type, rows, columns>(args);                                              \
    }

GPU_NARROW_TILES(DEFINE, )
