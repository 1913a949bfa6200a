/* Checks that a card's tensor cores step as math/tensor_core.h defines. Each warp takes one step of
 * each dtype, on values that are hard to add: terms that cancel, that fall around the last kept
 * bit, that are subnormal, or that overflow. */
#include "gpu/kernels/mma.h"
#include "gpu/probe_args.h"
#include "math/floats.h"
#include "math/tensor_core.h"

DEVICE uint32_t scramble(uint32_t x)
{
    x = (x ^ x >> 16) * 0x7feb352dU;
    x = (x ^ x >> 15) * 0x846ca68bU;
    return x ^ x >> 16;
}

/* The bits of a float, whose exponent's field is up to `spread` below `top`. A few are zeros. */
DEVICE uint32_t draw(uint32_t seed, int bits, int fraction_bits, int top, uint32_t spread)
{
    const uint32_t choice = scramble(seed);
    const int field =
        min(max(top - (int)(choice % 256 % spread), 0), (1 << (bits - 1 - fraction_bits)) - 1);
    const uint32_t size = field << fraction_bits | scramble(choice) >> (32 - fraction_bits);
    return choice >> 31 << (bits - 1) | (choice / 256 % 16 ? size : 0);
}

template <iso_dtype DTYPE> DEVICE bool step_agrees(uint16_t (&factors)[24][TENSOR_CORE_STEP])
{
    constexpr int FRACTION_BITS = DTYPE == ISO_F16 ? 10 : 7;
    constexpr int FIELDS = 1 << (15 - FRACTION_BITS);
    const uint32_t lane = thread_id() % 32;
    const uint32_t seed =
        scramble((block_id() * GPU_THREADS + thread_id()) / 32 * 2 + (DTYPE == ISO_F16));
    const int a_top = (int)(seed % FIELDS);
    const int b_top = (int)(seed / 256 % FIELDS);
    const uint32_t spread = 1 + seed / 65536 % 16;
    warp_barrier();
    for (uint32_t i = lane; i < 24 * TENSOR_CORE_STEP; i += 32)
        factors[i / 16][i % 16] =
            (uint16_t)draw(seed + i, 16, FRACTION_BITS, i < 256 ? a_top : b_top, spread);
    warp_barrier();

    const auto pair = [&](int row, int k) {
        return *(const uint32_t *)&factors[row + lane / 4][k + lane % 4 * 2];
    };
    const uint32_t a[] = {pair(0, 0), pair(8, 0), pair(0, 8), pair(8, 8)};
    const uint32_t b[] = {pair(16, 0), pair(16, 8)};
    float sums[4];
    float wanted[4];
    UNROLL
    for (int i = 0; i < 4; i++) {
        sums[i] =
            v_float(draw(~seed + 4 * lane + i, 32, 23, a_top + b_top - FIELDS + 2 + 127 + 8, 40));
        wanted[i] = tensor_core_step(DTYPE, factors[i / 2 * 8 + lane / 4], 1,
                                     factors[16 + lane % 4 * 2 + i % 2], 1, sums[i]);
    }
    mma_step<DTYPE>(sums, a, b);
    bool agrees = true;
    UNROLL
    for (int i = 0; i < 4; i++)
        agrees &= v_bits(v_canonical(sums[i])) == v_bits(wanted[i]);
    return agrees;
}

KERNEL(probe, gpu_probe_args, 1)
{
    SHARED __attribute__((aligned(4))) uint16_t factors[GPU_THREADS / 32][24][TENSOR_CORE_STEP];
    const bool f16 = step_agrees<ISO_F16>(factors[thread_id() / 32]);
    const bool bf16 = step_agrees<ISO_BF16>(factors[thread_id() / 32]);
    if (!f16 || !bf16)
        *args.failed = 1;
}
