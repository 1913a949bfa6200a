/* c = a b in the order of docs/matmul.md.
 *
 * A block takes one tile of c and one part of k, which is a panel or one run. It keeps a run's
 * sums in registers, and adds them to the panel's in memory when the run ends. Those lie in c if
 * it can hold them, or else in scratch, from which a second kernel gathers the parts. */
#include "ops/matmul/gpu/stage.h"

/* A thread has ROWS by COLUMNS sums. In a square, they lie in groups of 16 bytes, and the warps in
 * two rows of four. */
template <class Sum> struct square {
    static constexpr int ROWS = 8, HEIGHT = GPU_SQUARE_ROWS, WIDTH = GPU_SQUARE_BYTES / sizeof(Sum),
                         COLUMNS = WIDTH / 16;
    static constexpr int GROUP = 16 / sizeof(Sum);
    MEMBER static int row(int i)
    {
        return (int)(thread_id() / 128 * 64 + thread_id() % 32 / 4 * GROUP) +
               i / GROUP * 8 * GROUP + i % GROUP;
    }
    MEMBER static int column(int j)
    {
        return (int)(thread_id() / 32 % 4 * 4 * COLUMNS + thread_id() % 4 * GROUP) +
               j / GROUP * 4 * GROUP + j % GROUP;
    }
};

template <class Sum> struct thin {
    static constexpr int HEIGHT = GPU_THIN_ROWS, WIDTH = GPU_THREADS, ROWS = HEIGHT, COLUMNS = 1;
    MEMBER static int row(int i) { return i; }
    MEMBER static int column(int /*j*/) { return (int)thread_id(); }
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
template <int DEPTH, int A_PITCH, int B_PITCH, class B>
DEVICE void multiply(square<double> shape, double (&sums)[8][4], const double *a_stage,
                     const double *b_stage, const B &)
{
    const uint32_t lane = thread_id() % 32;
    a_stage += lane % 4 * A_PITCH;
    b_stage += lane % 4 * B_PITCH + lane / 4 - lane % 4 * 2;
    UNROLL
    for (int k = 0; k < DEPTH; k += 4) {
        double a[8];
        read_values<8>(a, a_stage + k * A_PITCH, shape.row);
        UNROLL
        for (int j = 0; j < 4; j += 2) {
            const double b = b_stage[k * B_PITCH + shape.column(j)];
            UNROLL
            for (int i = 0; i < 8; i += 2)
                matrix_fma64(sums[i] + j, sums[i + 1] + j, a[i], a[i + 1], b);
        }
    }
}
#endif

/* The columns are walked alternately down and up, so that each fma shares a register with the last.
 */
template <int DEPTH, int A_PITCH, int B_PITCH, class Sum, int ROWS, int COLUMNS, class B>
DEVICE void multiply(square<Sum> shape, Sum (&sums)[ROWS][COLUMNS], const Sum *a_stage,
                     const Sum *b_stage, const B & /*side*/)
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

template <int DEPTH, int A_PITCH, int B_PITCH, class Sum, int ROWS, class B>
DEVICE void multiply(thin<Sum> shape, Sum (&sums)[ROWS][1], const Sum *a_stage, const Sum *b_stage,
                     const B &side)
{
    const auto in_order = [](int i) { return i; };
    Sum b[DEPTH];
    if (B::HAS_K_QUADS && side.lanes == B::K_QUADS) {
        read_values<DEPTH>(b, b_stage + shape.column(0) * B::K_PITCH, in_order);
    } else {
        UNROLL
        for (int k = 0; k < DEPTH; k++)
            b[k] = b_stage[k * B_PITCH + shape.column(0)];
    }
    UNROLL
    for (int k = 0; k < DEPTH; k++) {
        Sum a[ROWS];
        read_values<ROWS>(a, a_stage + k * A_PITCH, in_order);
        UNROLL
        for (int i = 0; i < ROWS; i++)
            sums[i][0] = v_fma(a[i], b[k], sums[i][0]);
    }
}

/* A tile of the panel's sums. */
template <class Sum> struct target {
    Sum *corner;
    int64_t down, across;
    int rows, columns;
};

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
    if constexpr (Shape::COLUMNS > 1) {
        if (to.rows == Shape::HEIGHT && to.columns == Shape::WIDTH && to.across == 1 &&
            ((uintptr_t)to.corner | to.down * sizeof(Sum)) % 16 == 0)
            return add(constant<true>());
    }
    add(constant<false>());
}

/* Tiles go down a band before they go across, so that those running together share their inputs. */
enum { BAND = 8 };

template <iso_dtype DTYPE, template <class> class Tile, int DEPTH, int STAGES>
DEVICE void product(const gpu_matmul_args &args)
{
    using Sum = typename choice<DTYPE == ISO_F64, double, float>::type;
    using Shape = Tile<Sum>;
    constexpr int A_PITCH = Shape::HEIGHT + 4;
    constexpr int B_PITCH = Shape::WIDTH + 4;
    using A = stager<DTYPE, Shape::HEIGHT, DEPTH, A_PITCH>;
    using B = stager<DTYPE, Shape::WIDTH, DEPTH, B_PITCH>;
    SHARED __attribute__((aligned(16))) Sum a_stages[STAGES][A::SLOTS];
    SHARED __attribute__((aligned(16))) Sum b_stages[STAGES][B::SLOTS];
    SHARED target<Sum> to; /* here, because registers are short */
    const iso_matmul_plan &plan = args.plan;

    const uint32_t number = (uint32_t)args.first + block_id();
    const uint32_t tiles = args.tiles_down * args.tiles_across;
    const uint32_t part = number / tiles % args.parts;
    const uint32_t matrix = number / tiles / args.parts;
    const uint32_t top = number % tiles / args.tiles_across / BAND * BAND;
    const uint32_t height = v_min_u32(args.tiles_down - top, BAND);
    const uint32_t in_band = number % tiles - top * args.tiles_across;
    const int64_t row = (int64_t)(top + in_band % height) * Shape::HEIGHT;
    const int64_t column = (int64_t)(in_band / height) * Shape::WIDTH;
    const int span = (int)args.part_runs * MATMUL_RUN;
    const int64_t k = (int64_t)part * span;
    const int depth = plan.k - k < span ? (int)(plan.k - k) : span;

    const iso_dim at = iso_layout_offsets(&plan.batch, BATCH_OPERANDS, matrix);
    A a(plan.a, at.strides[BATCH_A], row, k, depth);
    B b(plan.b, at.strides[BATCH_B], column, k, depth);
    if (thread_id() == 0 && args.sums)
        to = {(Sum *)args.sums +
                  ((part * plan.batch.count + matrix) * plan.a.size + row) * plan.b.size + column,
              plan.b.size, 1, a.left, b.left};
    else if (thread_id() == 0)
        to = {(Sum *)plan.c + at.strides[BATCH_C] + row * plan.a.c_stride +
                  column * plan.b.c_stride,
              plan.a.c_stride, plan.b.c_stride, a.left, b.left};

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
                a.finish(plan.a, a_stages[stage]);
                b.finish(plan.b, b_stages[stage]);
                fetch_wait_but<STAGES - 2>();
                barrier();
                start_stage(done + LEAD, stage ? stage - 1 : STAGES - 1);
                fetch_group();
                multiply<DEPTH, A_PITCH, B_PITCH>(Shape(), sums, a_stages[stage], b_stages[stage],
                                                  b);
            }
        };
        const auto until = [&](int last) {
            return last < done + MATMUL_RUN ? last : done + MATMUL_RUN;
        };
        const int run_end = until(depth ? depth : 1);

        /* Whole stages of the usual layouts have loops without a branch. */
        if constexpr (Shape::COLUMNS > 1 && !A::CONVERTS) {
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
}

#define DEFINE(tile, dtype, depth, stages, resident)                                               \
    KERNEL(matmul_##tile##_##dtype, gpu_matmul_args, resident)                                     \
    {                                                                                              \
        product<ISO_##dtype, tile, depth, stages>(args);                                           \
    }

/* Halves pass through registers, which hold only one stage. */
DEFINE(square, F16, 8, 2, 2)
DEFINE(square, BF16, 8, 2, 2)
DEFINE(square, F32, 16, 2, 2)
DEFINE(square, F64, 8, 3, 2)
DEFINE(thin, F16, 16, 2, 4)
DEFINE(thin, BF16, 16, 2, 4)
DEFINE(thin, F32, 16, 2, 4)
DEFINE(thin, F64, 8, 2, 4)

/* The sum of an element's parts, which lie `stride` apart. */
template <class Sum> DEVICE Sum total(const gpu_matmul_args &args, const Sum *parts, int64_t stride)
{
    const uint32_t per_panel = MATMUL_PANEL_RUNS / args.part_runs;
    Sum blocks[MATMUL_LEVELS] = {}; /* for each set bit of `panel`, the total of as many panels */
    for (uint32_t panel = 0, left = args.parts;; panel++) {
        const uint32_t count = v_min_u32(left, per_panel);
        Sum sum = sum_identity<Sum>;
        for (uint32_t i = 0; i < count; i += 32) {
            UNROLL
            for (uint32_t j = i; j < i + 32; j++)
                sum += j < count ? load_global(parts + j * stride) : sum_identity<Sum>;
        }
        parts += count * stride;
        left -= count;
        if (!left && !panel)
            return sum;
        const int carries = left ? count_trailing_zeros(~panel) : MATMUL_LEVELS;
        UNROLL
        for (int level = 0; level < MATMUL_LEVELS; level++) {
            if (level < carries && panel >> level & 1)
                sum += blocks[level];
            blocks[level] = level == carries ? sum : blocks[level];
        }
        if (!left)
            return sum;
    }
}

template <class Sum> DEVICE void gather(const gpu_matmul_args &args)
{
    const iso_matmul_plan &plan = args.plan;
    const int64_t count = plan.a.size * plan.b.size * plan.batch.count;
    for (int64_t i = (int64_t)block_id() * GPU_THREADS + thread_id(); i < count;
         i += (int64_t)args.blocks * GPU_THREADS) {
        const Sum sum = v_canonical(total(args, (const Sum *)args.sums + i, count));
        const int64_t row = i / plan.b.size;
        const int64_t matrix = plan.batch.count > 1 ? row / plan.a.size : 0;
        const int64_t at = iso_layout_offsets(&plan.batch, 1, matrix).y +
                           (row - matrix * plan.a.size) * plan.a.c_stride +
                           (i - row * plan.b.size) * plan.b.c_stride;
        if (sizeof(Sum) == 8 || plan.c_dtype == ISO_F32)
            ((Sum *)plan.c)[at] = sum;
        else
            ((uint16_t *)plan.c)[at] = (uint16_t)half_pack_canonical(plan.c_dtype, (float)sum, 0);
    }
}

KERNEL(matmul_gather_F32, gpu_matmul_args, 4) { gather<float>(args); }
KERNEL(matmul_gather_F64, gpu_matmul_args, 2) { gather<double>(args); }
