/* The pairwise sum of parts, within a block of matmul_sm90.cu. Level n holds the total of 2^n parts
 * until its neighbour is known. Two levels are in registers, and the others in scratch. */
#pragma once

#include "ops/matmul/gpu/tensor_core/ring.h"

/* Adds the levels that `sums` completes, and puts it in the next unless it is the last. */
template <int COUNT>
DEVICE void carry(const gpu_wgmma_args &args, float (&sums)[COUNT], uint32_t earlier, bool last)
{
    constexpr int STRIDE = MULTIPLYING_THREADS, BLOCK_QUADS = COUNT / 4 * STRIDE;
    quad *level = (quad *)args.levels + block_id() * BLOCK_QUADS + thread_id();
    NO_UNROLL
    for (; earlier & 1; earlier /= 2, level += gridDim.x * BLOCK_QUADS) {
        UNROLL
        for (int i = 0; i < COUNT; i += 4) {
            const quad before = load_global(level + i / 4 * STRIDE);
            UNROLL
            for (int j = 0; j < 4; j++)
                sums[i + j] += before.v[j];
        }
    }
    if (last)
        return;
    UNROLL
    for (int i = 0; i < COUNT; i += 4)
        store_global(level + i / 4 * STRIDE,
                     quad{{sums[i], sums[i + 1], sums[i + 2], sums[i + 3]}});
}

/* next(array) computes one part after another. `sums` gets their total. */
template <int COUNT, class Next>
DEVICE void add_parts(const gpu_wgmma_args &args, float (&sums)[COUNT], Next next)
{
    float first[COUNT] = {};
    float pair[COUNT];
    wgmma_done(first);
    uint32_t done = 0;
    NO_UNROLL
    do {
        /* No sum is -0, so a start from +0 changes none. */
        UNROLL
        for (float &sum : pair)
            sum = 0;
        NO_UNROLL
        do {
            next(first);
            next(sums);
            UNROLL
            for (int i = 0; i < COUNT; i++)
                pair[i] += first[i] + sums[i];
            done += 2;
        } while (done % 4 && done < args.parts);
        carry(args, pair, (done - 1) / 4, done == args.parts);
    } while (done < args.parts);
    UNROLL
    for (int i = 0; i < COUNT; i++)
        sums[i] = pair[i];
}
