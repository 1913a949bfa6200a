/* How a warp of matmul_sm90.cu stores its 16 rows of a tile. Where c has a map, the warp fills its
 * slots in turn, and TMA empties them while the next tile is multiplied. */
#pragma once

#include "ops/matmul/gpu/tensor_core/ring.h"

/* A NaN is 7fff here, which as an integer is above every other value. */
template <iso_dtype DTYPE> DEVICE uint32_t rounded_pair(const float *sums)
{
    return __vmins2(half_pack(DTYPE, sums[0], sums[1]), DTYPE == ISO_F16 ? 0x7e007e00 : 0x7fc07fc0);
}

template <int WIDTH> class writer
{
    static constexpr int NARROW = WIDTH < 32 ? WIDTH : 32;
    static constexpr int WIDE = WIDTH % 64 ? NARROW : 64;

    const gpu_wgmma_args &args;
    const iso_matmul_plan &plan;
    const uint32_t lane = thread_id() % 32;
    const int top;
    char *const slots;
    uint32_t boxes = 0;         /* sent so far */
    float bias[WIDTH / NARROW]; /* a lane has that of every 32nd column */

    /* Sends COLUMNS at a time, which fill(slot, their sums) puts in place. */
    template <int COLUMNS, class Fill> MEMBER void send(const job &j, const float *sums, Fill fill)
    {
        UNROLL
        for (int left = 0; left < WIDTH; left += COLUMNS) {
            char *slot = slots + boxes++ % GPU_WGMMA_SLOTS * GPU_WGMMA_SLOT_BYTES;
            store_wait_but<GPU_WGMMA_SLOTS - 1>();
            warp_barrier();
            fill(slot, sums + left / 2);
            fence_for_async();
            warp_barrier();
            if (!lane)
                store_box(args.maps + BATCH_C,
                          {j.in_map.x + left, j.in_map.y + top, j.in_map.z, j.in_map.w},
                          shared_address(slot));
        }
    }

    template <iso_dtype DTYPE> MEMBER void send_halves(const job &j, const float *sums)
    {
        send<WIDE>(j, sums, [&](char *slot, const float *some) {
            UNROLL
            for (int i = 0; i < WIDE / 2; i += 8) {
                const uint32_t pairs[] = {
                    rounded_pair<DTYPE>(some + i), rounded_pair<DTYPE>(some + i + 2),
                    rounded_pair<DTYPE>(some + i + 4), rounded_pair<DTYPE>(some + i + 6)};
                store_matrices(shared_address(slot) + swizzled<2 * WIDE>(lane % 16 * 2 * WIDE +
                                                                         lane / 16 * 16 + 4 * i),
                               pairs);
            }
        });
    }

    MEMBER void send_floats(const job &j, const float *sums)
    {
        send<NARROW>(j, sums, [&](char *slot, const float *some) {
            UNROLL
            for (int i = 0; i < NARROW / 2; i += 2)
                *(float2 *)(slot + swizzled<4 * NARROW>(4 * ((lane / 4 + i % 4 * 4) * NARROW +
                                                             i / 4 * 8 + lane % 4 * 2))) =
                    make_float2(v_canonical(some[i]), v_canonical(some[i + 1]));
        });
    }

  public:
    MEMBER writer(const gpu_wgmma_args &given, uint32_t warp)
        : args(given), plan(given.tensor.plan), top(16 * (int)warp),
          slots(dynamic_shared + stage_offset(given, given.stages) +
                warp * GPU_WGMMA_SLOTS * GPU_WGMMA_SLOT_BYTES)
    {
    }

    /* Comes before the tile's products, which hide the wait for the bias. */
    MEMBER void start(const job &j)
    {
        if (!plan.bias || !args.has_c_map)
            return;
        UNROLL
        for (int i = 0; i < WIDTH / NARROW; i++) {
            const int column = 32 * i + (int)lane;
            bias[i] = column < j.in_c.columns
                          ? with_bias(plan, j.in_c.bias + column * plan.b.bias_stride, -0.0F)
                          : 0;
        }
    }

    MEMBER void store(const job &j, float (&sums)[WIDTH / 2])
    {
        const int rows = uniform(j.in_c.rows) - top;
        if (rows <= 0)
            return;
        if (!args.has_c_map || (rows < 16 && plan.groups.cut == MATMUL_CUTS_ROWS)) {
            finish();
            UNROLL
            for (int left = 0; left < WIDTH; left += NARROW)
                store_fragments<NARROW>(plan, j.in_c.moved(plan, top, left), sums + left / 2,
                                        (float *)slots);
            return;
        }
        if (plan.bias) {
            UNROLL
            for (int i = 0; i < WIDTH / 4; i++) {
                const float value =
                    __shfl_sync(~0U, bias[i / 8], (int)(i / 2 % 4 * 8 + lane % 4 * 2 + i % 2));
                sums[i / 2 * 4 + i % 2] += value;
                sums[i / 2 * 4 + i % 2 + 2] += value;
            }
        }
        if (plan.c_dtype == ISO_BF16)
            send_halves<ISO_BF16>(j, sums);
        else if (plan.c_dtype == ISO_F16)
            send_halves<ISO_F16>(j, sums);
        else
            send_floats(j, sums);
    }

    MEMBER void finish() const { store_wait_but<0>(); }
};
