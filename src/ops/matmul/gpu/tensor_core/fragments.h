/* Stores a warp's sums to a c of any layout, by way of shared memory. */
#pragma once

#include "gpu/kernels/mma.h"
#include "ops/matmul/gpu/result.h"

enum { FRAGMENT_PITCH = 40, FRAGMENT_BYTES = 16 * FRAGMENT_PITCH * sizeof(float) };

/* A place in c, and how far the tile goes on from there. */
struct corner {
    int64_t c, bias;
    int rows, columns;

    MEMBER corner moved(const iso_matmul_plan &plan, int down, int across) const
    {
        return {c + down * plan.a.c_stride + across * plan.b.c_stride,
                bias + down * plan.a.bias_stride + across * plan.b.bias_stride, rows - down,
                columns - across};
    }
};

/* For 16 rows of up to 32 columns, which each lane has as mma_step gives them. `buffer` has
 * FRAGMENT_BYTES. The lanes follow c's memory. */
template <int COLUMNS>
DEVICE void store_fragments(const iso_matmul_plan &plan, corner at, const float *sums,
                            float *buffer)
{
    const int lane = (int)thread_id() % 32;
    warp_barrier();
    UNROLL
    for (int i = 0; i < COLUMNS / 2; i += 2)
        *(float2 *)(buffer + (lane / 4 + i % 4 * 4) * FRAGMENT_PITCH + i / 4 * 8 + lane % 4 * 2) =
            make_float2(sums[i], sums[i + 1]);
    warp_barrier();

    const bool downward = plan.a.c_stride == 1;
    const int row = downward ? lane % 16 : 0;
    const int column = downward ? lane / 16 : lane;
    const int rows = min(at.rows, 16);
    const int columns = min(at.columns, COLUMNS);
    const int count = row >= rows || column >= columns ? 0
                      : downward                       ? (columns - column + 1) / 2
                                                       : rows;
    const corner step = corner().moved(plan, !downward, 2 * downward);
    at = at.moved(plan, row, column);
    const float *from = buffer + row * FRAGMENT_PITCH + column;
    NO_UNROLL
    for (int i = 0; i < count; i++, at.c += step.c, at.bias += step.bias) {
        store_result(plan, at.c, at.bias, *from);
        from += downward ? 2 : FRAGMENT_PITCH;
    }
}
