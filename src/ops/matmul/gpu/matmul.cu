/* The fma order for large products.
 *
 * A block takes one task. It keeps a run's sums in registers, and adds them to the panel's in
 * memory when the run ends. Those lie in c if it can hold them, or else in scratch. */
#include "ops/matmul/gpu/stage.h"
#include "ops/matmul/gpu/task.h"

/* A thread has ROWS by COLUMNS sums, in groups of 16 bytes. The warps lie in two rows of four, or
 * in a lower tile all side by side. */
template <class Sum, int TILE_ROWS> struct layout {
    static constexpr int GROUP = 16 / sizeof(Sum), WARPS_DOWN = TILE_ROWS > 64 ? 2 : 1;
    static constexpr int WARPS_ACROSS = GPU_THREADS / 32 / WARPS_DOWN;
    static constexpr int ROWS = TILE_ROWS / WARPS_DOWN / 8, COLUMNS = 2 * GROUP;
    static constexpr int HEIGHT = TILE_ROWS, WIDTH = WARPS_ACROSS * 4 * COLUMNS;
    MEMBER static int row(int i)
    {
        return (int)((WARPS_DOWN > 1 ? thread_id() / 128 * 64 : 0) + thread_id() % 32 / 4 * GROUP) +
               i / GROUP * 8 * GROUP + i % GROUP;
    }
    MEMBER static int column(int j)
    {
        return (int)(thread_id() / 32 % WARPS_ACROSS * 4 * COLUMNS + thread_id() % 4 * GROUP) +
               j / GROUP * 4 * GROUP + j % GROUP;
    }
};

/* Reads the values of one step of k, where place(i) gives the index of each. */
template <int COUNT, class Sum, class Place>
DEVICE void read_values(Sum *values, const Sum *step, Place place)
{
    constexpr int GROUP = 16 / sizeof(Sum);
    UNROLL
    for (int i = 0; i < COUNT; i += GROUP) {
        const auto group = *(const pack<Sum, GROUP> *)(step + place(i));
        __builtin_memcpy(values + i, &group, sizeof group);
    }
}

#ifdef PORT_MATRIX_FMA64
/* A lane reads its rows at one of four steps, and one column of each pair for the warp. */
template <int DEPTH, int A_PITCH, int B_PITCH, int HEIGHT, int ROWS>
DEVICE void multiply(layout<double, HEIGHT> shape, double (&sums)[ROWS][4], const double *a_stage,
                     const double *b_stage)
{
    const uint32_t lane = thread_id() % 32;
    a_stage += lane % 4 * A_PITCH;
    b_stage += lane % 4 * B_PITCH + lane / 4 - lane % 4 * 2;
    UNROLL
    for (int k = 0; k < DEPTH; k += 4) {
        double a[ROWS];
        read_values<ROWS>(a, a_stage + k * A_PITCH, shape.row);
        UNROLL
        for (int j = 0; j < 4; j += 2) {
            const double b = b_stage[k * B_PITCH + shape.column(j)];
            UNROLL
            for (int i = 0; i < ROWS; i += 2)
                matrix_fma64(sums[i] + j, sums[i + 1] + j, a[i], a[i + 1], b);
        }
    }
}
#endif

/* The columns are walked alternately down and up, so that each fma shares a register with the last.
 */
template <int DEPTH, int A_PITCH, int B_PITCH, class Sum, int HEIGHT, int ROWS, int COLUMNS>
DEVICE void multiply(layout<Sum, HEIGHT> shape, Sum (&sums)[ROWS][COLUMNS], const Sum *a_stage,
                     const Sum *b_stage)
{
    UNROLL_LONG
    for (int k = 0; k < DEPTH; k++) {
        Sum a[ROWS];
        Sum b[COLUMNS];
        read_values<ROWS>(a, a_stage + k * A_PITCH, shape.row);
        read_values<COLUMNS>(b, b_stage + k * B_PITCH, shape.column);
        UNROLL
        for (int n = 0; n < ROWS * COLUMNS; n++) {
            const int j = n / ROWS;
            const int i = j % 2 ? ROWS - 1 - n % ROWS : n % ROWS;
            sums[i][j] = v_fma(a[i], b[j], sums[i][j]);
        }
    }
}

/* Adds a run's sums to the panel's, and starts the next run. */
template <class Shape, class Sum>
DEVICE void end_run(Sum (&sums)[Shape::ROWS][Shape::COLUMNS], const target<Sum> &to, bool first)
{
    const auto add = [&](auto whole) {
        constexpr int GROUP = decltype(whole)::value ? 16 / sizeof(Sum) : 1;
        constexpr int BATCH = GROUP > 1 ? 4 : 1; /* rows whose loads overlap */
        Sum *own = to.corner + Shape::row(0) * to.down + Shape::column(0) * to.across;
        const auto each = [&](int start, auto visit) {
            UNROLL
            for (int i = start; i < start + BATCH; i++) {
                UNROLL
                for (int j = 0; j < Shape::COLUMNS; j += GROUP)
                    if (GROUP > 1 || (Shape::row(i) < to.rows && Shape::column(j) < to.columns))
                        visit(sums[i] + j,
                              (pack<Sum, GROUP> *)(own + (Shape::row(i) - Shape::row(0)) * to.down +
                                                   (Shape::column(j) - Shape::column(0)) *
                                                       (GROUP > 1 ? 1 : to.across)));
            }
        };
        UNROLL
        for (int start = 0; start < Shape::ROWS; start += BATCH) {
            if (!first)
                each(start, [](Sum *run, const pack<Sum, GROUP> *panel) {
                    const auto before = load_global(panel);
                    UNROLL
                    for (int g = 0; g < GROUP; g++)
                        run[g] += before.v[g];
                });
            each(start, [](Sum *run, pack<Sum, GROUP> *panel) {
                pack<Sum, GROUP> after;
                UNROLL
                for (int g = 0; g < GROUP; g++)
                    after.v[g] = v_canonical(run[g]);
                store_global(panel, after);
            });
        }
    };
    if (to.rows == Shape::HEIGHT && to.columns == Shape::WIDTH && to.across == 1 &&
        ((uintptr_t)to.corner | to.down * sizeof(Sum)) % 16 == 0)
        add(constant<true>());
    else
        add(constant<false>());
}

/* Stores the tile's sums again, to add the bias or to mark them as past the end of a group. */
template <class Shape, class Sum>
DEVICE void store_again(const gpu_matmul_args &args, const task &t, const target<Sum> &to)
{
    constexpr int BATCH = 8;
    constexpr int LEAP = GPU_THREADS / Shape::WIDTH;
    const int column = (int)thread_id() % Shape::WIDTH;
    barrier();
    NO_UNROLL
    for (int row = (int)thread_id() / Shape::WIDTH; column < t.columns && row < t.rows;) {
        pack<Sum, BATCH> sums = {};
        UNROLL
        for (int i = 0; i < BATCH; i++)
            if (row + i * LEAP < t.rows)
                sums.v[i] =
                    load_global(to.corner + (row + i * LEAP) * to.down + column * to.across);
        NO_UNROLL
        for (int i = 0; i < BATCH && row < t.rows; i++, row += LEAP)
            store_sum(args, t, row, column, shift_in(sums, Sum(0)));
    }
}

/* Halves pass through registers, which hold only one stage. */
template <class Element, int HEIGHT, int WIDTH> DEVICE void product(const gpu_matmul_args &args)
{
    using Sum = typename choice<sizeof(Element) == 8, double, float>::type;
    using Shape = layout<Sum, HEIGHT>;
    static_assert(Shape::WIDTH == WIDTH, "the host knows the tile");
    constexpr int DEPTH = sizeof(Element) == 4 ? 16 : 8;
    constexpr int STAGES = sizeof(Element) == 8 ? 3 : 2;
    constexpr int A_PITCH = Shape::HEIGHT + 4;
    constexpr int B_PITCH = Shape::WIDTH + 4;
    using A = stager<Element, Shape::HEIGHT, DEPTH, A_PITCH>;
    using B = stager<Element, Shape::WIDTH, DEPTH, B_PITCH>;
    SHARED __attribute__((aligned(16))) Sum a_stages[STAGES][A::SLOTS];
    SHARED __attribute__((aligned(16))) Sum b_stages[STAGES][B::SLOTS];
    SHARED target<Sum> to; /* these two are here because registers are short */
    SHARED task remembered;
    const iso_matmul_plan &plan = args.plan;

    const task t = find_task<Shape::HEIGHT, Shape::WIDTH>(args, (uint32_t)args.first + block_id());
    if (!t.rows)
        return;
    const int depth = t.depth;
    A a(plan.a, t.a, t.rows);
    B b(plan.b, t.b, t.columns);
    if (thread_id() == 0) {
        remembered = t;
        to = target_of<Sum>(args, t);
    }

    const auto start = [&](int from, int stage) {
        if (from < depth || !from) {
            a.start(plan.a, a_stages[stage], depth - from, Sum(-0.0));
            b.start(plan.b, b_stages[stage], depth - from, Sum(0));
        }
    };
    NO_UNROLL
    for (int stage = 0; stage < STAGES - 1; stage++) {
        start(stage * DEPTH, stage);
        fetch_group();
    }

    constexpr int LEAD = (STAGES - 1) * DEPTH;
    int done = 0;
    int stage = 0;
    do {
        Sum sums[Shape::ROWS][Shape::COLUMNS] = {};
        const auto advance = [&](int end, auto start_stage) {
            NO_UNROLL
            for (; done < end; done += DEPTH, stage = stage == STAGES - 1 ? 0 : stage + 1) {
                a.finish(plan.a, plan.dtype, a_stages[stage]);
                b.finish(plan.b, plan.dtype, b_stages[stage]);
                fetch_wait_but<STAGES - 2>();
                barrier();
                start_stage(done + LEAD, stage ? stage - 1 : STAGES - 1);
                fetch_group();
                multiply<DEPTH, A_PITCH, B_PITCH>(Shape(), sums, a_stages[stage], b_stages[stage]);
            }
        };
        const auto until = [&](int last) {
            return last < done + MATMUL_RUN ? last : done + MATMUL_RUN;
        };
        const int run_end = until(depth ? depth : 1);

        /* Whole stages of the usual layouts have loops without a branch. */
        if constexpr (!A::CONVERTS) {
            a.if_whole([&](auto a_order) {
                b.if_whole([&](auto b_order) {
                    advance(until(depth - LEAD - DEPTH + 1), [&](int, int next) {
                        a.start_whole(a_order, plan.a, a_stages[next]);
                        b.start_whole(b_order, plan.b, b_stages[next]);
                    });
                });
            });
        }
        advance(run_end, start);
        end_run<Shape>(sums, to, done <= MATMUL_RUN);
    } while (done < depth);
    if (args.sums ? remembered.is_past_end : plan.bias != nullptr)
        store_again<Shape>(args, remembered, to);
}

#define DEFINE(type, rows, columns, unused)                                                        \
    KERNEL(matmul_##rows##x##columns##_##type, gpu_matmul_args, 2)                                 \
    {                                                                                              \
        product<element_##type, rows, columns>(args);                                              \
    }

GPU_WIDE_TILES(DEFINE, )
