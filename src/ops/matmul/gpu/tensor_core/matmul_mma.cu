/* The tensor-core order with mma.sync, for the cards that pass the probe but have no wgmma.
 *
 * The warps of a block lie in two rows of four. Each side has no gaps along one of its axes, and is
 * aligned to 16 bytes along the other. A stage keeps that layout, with padding against bank
 * conflicts. */
#include "ops/matmul/gpu/tensor_core/fragments.h"
#include "ops/matmul/gpu/tensor_core/tiles.h"

enum { PADDING = 8 };

template <int EXTENT, int DEPTH> struct side_stage {
    static constexpr int BYTES = 2 * (EXTENT * DEPTH + PADDING * (EXTENT > DEPTH ? EXTENT : DEPTH));

    /* Starts to fetch LINES lines of LENGTH values, of which only some are within the matrix. */
    template <int LINES, int LENGTH>
    MEMBER static void fetch_lines(uint32_t to, const uint16_t *from, int64_t stride, int lines,
                                   int length)
    {
        constexpr int PER_LINE = LENGTH / 8;
        const int along = (int)thread_id() % PER_LINE * 8;
        const int bytes = 2 * min(max(length - along, 0), 8);
        UNROLL
        for (int i = 0; i < LINES; i += GPU_THREADS / PER_LINE) {
            const int line = i + (int)thread_id() / PER_LINE;
            const bool within = line < lines && bytes;
            fetch_padded(to + 2 * (line * (LENGTH + PADDING) + along),
                         within ? from + line * stride + along : from, within ? bytes : 0);
        }
    }

    MEMBER static void fetch(uint32_t to, const iso_matmul_side &side, int64_t offset, int count,
                             int depth)
    {
        const uint16_t *from = (const uint16_t *)side.data + offset;
        if (side.k_stride == 1)
            fetch_lines<EXTENT, DEPTH>(to, from, side.stride, count, depth);
        else
            fetch_lines<DEPTH, EXTENT>(to, from, side.k_stride, depth, count);
    }

    /* 16 by 16 values. A lane names the matrix at (i, k) of the side and of k. */
    template <bool TRANSPOSED> MEMBER static void load(uint32_t *to, uint32_t stage, int i, int k)
    {
        const int line = (int)thread_id() % 8;
        load_matrices<TRANSPOSED>(to,
                                  stage + 2 * (TRANSPOSED ? (k + line) * (EXTENT + PADDING) + i
                                                          : (i + line) * (DEPTH + PADDING) + k));
    }
};

template <int HEIGHT, int WIDTH, int DEPTH, int STAGES> struct product {
    using A = side_stage<HEIGHT, DEPTH>;
    using B = side_stage<WIDTH, DEPTH>;
    static constexpr int ROWS = HEIGHT / 2, COLUMNS = WIDTH / 4, STAGE_BYTES = A::BYTES + B::BYTES;
    static_assert(STAGES * STAGE_BYTES <= GPU_MMA_SHARED_BYTES, "the stages must fit");

    const int top = (int)thread_id() / 128 * ROWS;
    const int left = (int)thread_id() / 32 % 4 * COLUMNS;
    float sums[ROWS / 16][COLUMNS / 2] = {};

    template <iso_dtype DTYPE, bool A_TRANSPOSED, bool B_TRANSPOSED>
    MEMBER void multiply(uint32_t stage)
    {
        const int low = (int)thread_id() & 8;
        const int high = (int)thread_id() / 2 & 8;
        UNROLL
        for (int k = 0; k < DEPTH; k += 16) {
            uint32_t b[COLUMNS / 4];
            UNROLL
            for (int j = 0; j < COLUMNS; j += 16)
                B::template load<B_TRANSPOSED>(b + j / 4, stage + A::BYTES, left + j + high,
                                               k + low);
            UNROLL
            for (int i = 0; i < ROWS; i += 16) {
                uint32_t a[4];
                A::template load<A_TRANSPOSED>(a, stage, top + i + low, k + high);
                UNROLL
                for (int j = 0; j < COLUMNS; j += 8)
                    mma_step<DTYPE>(sums[i / 16] + j / 2, a, b + j / 4);
            }
        }
    }

    template <iso_dtype DTYPE> MEMBER void multiply(const iso_matmul_plan &plan, uint32_t stage)
    {
        if (plan.a.k_stride == 1)
            plan.b.k_stride == 1 ? multiply<DTYPE, false, false>(stage)
                                 : multiply<DTYPE, false, true>(stage);
        else
            plan.b.k_stride == 1 ? multiply<DTYPE, true, false>(stage)
                                 : multiply<DTYPE, true, true>(stage);
    }

    MEMBER void run(const gpu_tensor_args &args, const tile &t)
    {
        const iso_matmul_plan &plan = args.plan;
        const iso_dim at = tile_offsets(args, t);
        const auto stage_at = [](int k) {
            return shared_address(dynamic_shared) + k / DEPTH % STAGES * STAGE_BYTES;
        };
        constexpr int LEAD = (STAGES - 1) * DEPTH;
        NO_UNROLL
        for (int k = 0; k < t.depth + LEAD; k += DEPTH) {
            fetch_wait_but<STAGES - 2>();
            barrier();
            if (k < t.depth) {
                A::fetch(stage_at(k), plan.a, at.strides[BATCH_A] + k * plan.a.k_stride, t.rows,
                         t.depth - k);
                B::fetch(stage_at(k) + A::BYTES, plan.b, at.strides[BATCH_B] + k * plan.b.k_stride,
                         t.columns, t.depth - k);
            }
            fetch_group();
            if (k >= LEAD && plan.dtype == ISO_F16)
                multiply<ISO_F16>(plan, stage_at(k - LEAD));
            else if (k >= LEAD)
                multiply<ISO_BF16>(plan, stage_at(k - LEAD));
        }
        barrier();
        const corner whole = {at.strides[BATCH_C], at.strides[BATCH_BIAS], t.rows, t.columns};
        UNROLL
        for (int i = 0; i < ROWS; i += 16)
            store_fragments<COLUMNS>(
                plan, whole.moved(plan, top + i, left), sums[i / 16],
                (float *)(dynamic_shared + (size_t)thread_id() / 32 * FRAGMENT_BYTES));
    }
};

template <class Product> DEVICE void all_tiles(const gpu_tensor_args &args)
{
    tile t;
    for (tile_walk walk(args, block_id()); walk.next(t);)
        Product().run(args, t);
}

KERNEL(matmul_mma_square, gpu_tensor_args, 2)
{
    all_tiles<product<GPU_MMA_SQUARE, GPU_MMA_SQUARE, 32, 4>>(args);
}
KERNEL(matmul_mma_thin, gpu_tensor_args, 2)
{
    all_tiles<product<GPU_MMA_THIN_HEIGHT, GPU_MMA_THIN_WIDTH, 128, 3>>(args);
}
