/* The tensor-core order for small matrices, and for a short k. Each warp has tiles of its own, and
 * reads their values one by one from global memory. So the operands may have any layout. */
#include "ops/matmul/gpu/tensor_core/fragments.h"
#include "ops/matmul/gpu/tensor_core/tiles.h"

enum { COLUMNS = GPU_MMA_SMALL_WIDTH };

/* A lane's values of one row of a, or one column of b. */
struct line {
    const uint16_t *first;
    int64_t stride;
    int depth; /* from the first; none are left if the line is outside the tile */

    MEMBER line(const iso_matmul_side &side, int64_t offset, int index, int count, int tile_depth)
    {
        const int k = (int)thread_id() % 4 * 2;
        index += (int)thread_id() % 32 / 4;
        first = (const uint16_t *)side.data + offset + index * side.stride + k * side.k_stride;
        stride = side.k_stride;
        depth = index < count ? tile_depth - k : 0;
    }

    MEMBER uint32_t value(int k) const { return k < depth ? first[k * stride] : 0; }
    MEMBER uint32_t pair(int k) const { return value(k) | value(k + 1) << 16; }
};

/* GROUPS of eight columns. It reads two steps at once, since it mostly waits for memory. */
template <iso_dtype DTYPE, int GROUPS>
DEVICE void chain(const iso_matmul_plan &plan, const tile &t, const iso_dim &at, float *sums)
{
    const line upper(plan.a, at.strides[BATCH_A], 0, t.rows, t.depth);
    const line lower(plan.a, at.strides[BATCH_A], 8, t.rows, t.depth);
    NO_UNROLL
    for (int start = 0; start < t.depth; start += 32) {
        uint32_t a[2][4];
        uint32_t b[GROUPS][2][2];
        UNROLL
        for (int i = 0; i < 4; i++) {
            a[i / 2][(ptrdiff_t)(i % 2) * 2] = upper.pair(start + 8 * i);
            a[i / 2][i % 2 * 2 + 1] = lower.pair(start + 8 * i);
            UNROLL
            for (int j = 0; j < GROUPS; j++)
                b[j][i / 2][i % 2] = line(plan.b, at.strides[BATCH_B], 8 * j, t.columns, t.depth)
                                         .pair(start + 8 * i);
        }
        UNROLL
        for (int i = 0; i < 2 * GROUPS; i++)
            mma_step<DTYPE>(sums + (ptrdiff_t)(i / 2) * 4, a[i % 2], b[i / 2][i % 2]);
    }
}

template <iso_dtype DTYPE>
DEVICE void chain(const iso_matmul_plan &plan, const tile &t, const iso_dim &at, float *sums)
{
    if (t.columns <= 8)
        chain<DTYPE, 1>(plan, t, at, sums);
    else
        chain<DTYPE, COLUMNS / 8>(plan, t, at, sums);
}

KERNEL(matmul_mma_small, gpu_tensor_args, 2)
{
    SHARED __attribute__((aligned(16))) char buffers[GPU_THREADS / 32][FRAGMENT_BYTES];
    const iso_matmul_plan &plan = args.plan;
    tile t;
    for (tile_walk walk(args, (block_id() * GPU_THREADS + thread_id()) / 32); walk.next(t);) {
        const iso_dim at = tile_offsets(args, t);
        float sums[COLUMNS / 2] = {};
        if (plan.dtype == ISO_F16)
            chain<ISO_F16>(plan, t, at, sums);
        else
            chain<ISO_BF16>(plan, t, at, sums);
        store_fragments<COLUMNS>(plan,
                                 {at.strides[BATCH_C], at.strides[BATCH_BIAS], t.rows, t.columns},
                                 sums, (float *)buffers[thread_id() / 32]);
    }
}
